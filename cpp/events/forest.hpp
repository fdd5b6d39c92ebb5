// The votes of decision trees that are held as plain arrays.
#pragma once

#include "base/parallel.hpp"

namespace adahmm {

struct Forest {
  // A leaf has feature -1, and its class in `left`. Children come after their parent.
  struct Node {
    std::int32_t feature, left, right;
  };
  const Node* nodes;
  const float* thresholds;
  const Index* roots;
  Index size, trees, classes;

  // The arrays may come from a file, and a walk must stay inside them and end.
  void check(Index features) const {
    for (Index tree = 0; tree < trees; ++tree) {
      if (roots[tree] < 0 || roots[tree] >= size) refuse("the root of tree ", tree, " is no node");
    }
    for (Index n = 0; n < size; ++n) {
      const auto [feature, left, right] = nodes[n];
      const bool is_sound = feature < 0 ? left >= 0 && left < classes
                                        : feature < features && std::min(left, right) > n &&
                                              std::max(left, right) < size;
      if (!is_sound) refuse("node ", n, " of the forest is damaged");
    }
  }
};

// Writes the share of the trees that vote for each class, frames x classes.
inline void count_votes(const Forest& forest, const float* rows, Index frames, Index features,
                        Threads threads, double* shares) {
  constexpr Index kRows = 512;  // one tree at a time over this many, so that it stays in cache
  const double vote = 1.0 / forest.trees;
  const auto walk_block = [&](Index block, int) {
    const Index first = block * kRows, last = std::min(frames, first + kRows);
    std::fill(shares + first * forest.classes, shares + last * forest.classes, 0.0);
    for (Index tree = 0; tree < forest.trees; ++tree) {
      for (Index t = first; t < last; ++t) {
        Index n = forest.roots[tree];
        while (forest.nodes[n].feature >= 0) {
          const Forest::Node& node = forest.nodes[n];
          n = rows[t * features + node.feature] <= forest.thresholds[n] ? node.left : node.right;
        }
        shares[t * forest.classes + forest.nodes[n].left] += vote;
      }
    }
  };
  parallel_for(divide_up(frames, kRows), 100.0 * frames * forest.trees, threads, walk_block);
}

}  // namespace adahmm
