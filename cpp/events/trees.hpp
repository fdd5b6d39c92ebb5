// The votes of decision trees that are held as plain arrays.
#pragma once

#include <span>

#include "events/masks.hpp"

namespace adahmm {

// A row goes to `child + 1` if its value is above the threshold, and else, as NaN does, to `child`.
// A negative `column` means minus the column ~column, so that NaN can go either way.
struct Node {
  std::int32_t column;
  std::int32_t child;  // after its parent; in a leaf, ~class
  float threshold;
};

constexpr std::int32_t unsigned_column(std::int32_t column) { return column ^ column >> 31; }

struct Forest {
  std::span<const Node> nodes;
  std::span<const Index> roots;
  Index classes;

  // The arrays may come from a file, and a walk must stay inside them and end.
  void check(Index columns) const {
    const Index size = std::ssize(nodes);
    bool is_damaged = roots.empty() || classes < 1 || size > INT32_MAX;
    for (const Index root : roots) is_damaged |= root < 0 || root >= size;
    const auto most = std::int32_t(std::min<Index>(columns, INT32_MAX)),
               last = std::int32_t(size - 1);
    const auto least = std::int32_t(-classes);
    std::int32_t faults = 0;
    for (std::int32_t n = 0; n <= last; ++n) {
      const std::int32_t column = nodes[n].column, child = nodes[n].child;
      faults |= (unsigned_column(column) >= most) | (child < least) | (child >= last) |
                ((child >= 0) & (child <= n));
    }
    if (is_damaged || faults) refuse("the forest is damaged, or was grown on other columns");
  }
};

// Sends a block of frames down the trees together. Neighbouring frames mostly take the same turns,
// and a node then costs as much for all of them as for one.
class Ballot {
 public:
  // Writes a column of kFrames for each class, with its share of the votes in the first `count`.
  void hold(const Forest& forest, const float* columns, Index count, float* shares) {
    std::fill_n(shares, forest.classes * kFrames, 0.0f);
    const Index n_trees = std::ssize(forest.roots);
    for (Index first = 0; first < n_trees; first += kTrees) {
      counts_.assign(forest.classes, {});
      walk(forest.nodes.data(), forest.roots.subspan(first, std::min(kTrees, n_trees - first)),
           columns, ~FrameSet(0) >> (kFrames - count));
      for (Index k = 0; k < forest.classes; ++k) counts_[k].add_to(shares + k * kFrames);
    }
    for (Index n = 0; n < forest.classes * kFrames; ++n) shares[n] /= float(n_trees);
  }

 private:
  static constexpr Index kTrees = 64;                    // at a time
  static constexpr Index kMost = kTrees * kFrames + 16;  // a visit has at least one frame
  struct Visits {
    std::int32_t nodes[kMost];  // among the leaves, ~class
    FrameSet frames[kMost];
  };
  struct Lists {
    Visits level, next, leaves;
    FrameSet above[kMost];
  };

  // Level by level and without branches, so that the loads of many nodes overlap.
  void walk(const Node* nodes, std::span<const Index> roots, const float* columns, FrameSet all) {
    Lists& lists = *lists_.reserve(1);
    Visits *level = &lists.level, *next = &lists.next, &leaves = lists.leaves;
    Index size = 0, n_leaves = 0;
    for (const Index root : roots)
      level->nodes[size] = std::int32_t(root), level->frames[size++] = all;
    for (; size > 0; std::swap(level, next)) {
      for (Index n = 0; n < size; ++n) {
        const Node& node = nodes[level->nodes[n]];
        const float* values = columns + unsigned_column(node.column) * kFrames;
        lists.above[n] = frames_above(values, node.column, node.threshold);
        level->nodes[n] = node.child;
      }
      for (Index n = 0, count = std::exchange(size, 0); n < count; ++n) {
        const std::int32_t child = level->nodes[n];
        const FrameSet frames = level->frames[n], going_on = frames & ~FrameSet(child >> 31);
        const FrameSet high = going_on & lists.above[n], low = going_on ^ high;
        leaves.nodes[n_leaves] = child, leaves.frames[n_leaves] = frames, n_leaves += child < 0;
        next->nodes[size] = child, next->frames[size] = low, size += low != 0;
        next->nodes[size] = child + 1, next->frames[size] = high, size += high != 0;
      }
    }
    for (Index n = 0; n < n_leaves; ++n) counts_[~leaves.nodes[n]].add(leaves.frames[n]);
  }

  Buffer<Lists> lists_;
  std::vector<FrameCounts> counts_;
};

}  // namespace adahmm
