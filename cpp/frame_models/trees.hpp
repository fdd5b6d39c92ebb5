// The votes of decision trees that are held as plain arrays.
#pragma once

#include <span>

#include "frame_models/frame_sets.hpp"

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
class ForestEvaluator {
 public:
  // Writes a column of kFrames for each class, with its share of the votes in the first `count`.
  void vote(const Forest& forest, const float* columns, Index count, float* shares) {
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
  static constexpr Index kTrees = 64;  // at a time
  // A visit has at least one frame, and whole vectors are read and written.
  static constexpr Index kMost = kTrees * kFrames + 16;
  struct Visits {
    std::int32_t nodes[kMost];  // among the leaves, ~class
    FrameSet frames[kMost];
  };
  // Both children of each visited split, whether or not any frame goes there.
  struct Offers {
    std::int32_t nodes[2 * kMost], children[2 * kMost];
    FrameSet frames[2 * kMost];
  };
  struct Lists {
    Offers offers;
    Visits splits, leaves;
  };

  // Level by level and without branches, so that the loads of many nodes overlap.
  void walk(const Node* nodes, std::span<const Index> roots, const float* columns, FrameSet all) {
    Lists& lists = *lists_.reserve(1);
    auto& [offers, splits, leaves] = lists;
    const auto offer = [&to = offers, nodes](Index at, Index node, FrameSet frames) {
      to.nodes[at] = std::int32_t(node), to.children[at] = nodes[node].child;
      to.frames[at] = frames;
    };
    Index size = 0, n_leaves = 0;
    for (const Index root : roots) offer(size++, root, all);
    while ((size = sort_out(lists, size, n_leaves)) > 0) {
      for (Index n = 0; n < size; ++n) {
        const auto [column, child, threshold] = nodes[splits.nodes[n]];
        const float* values = columns + unsigned_column(column) * kFrames;
        const FrameSet frames = splits.frames[n];
        const FrameSet high = frames & frames_above(values, column, threshold);
        offer(n, child, frames ^ high), offer(size + n, Index(child) + 1, high);
      }
      size *= 2;
    }
    FrameCounts* counts = counts_.data();
    for (Index n = 0; n < n_leaves; ++n) counts[~leaves.nodes[n]].add(leaves.frames[n]);
  }

  // Of the offers that have frames, adds the leaves to theirs, and lists and counts the splits.
  static ADAHMM_INLINE Index sort_out(Lists& lists, Index count, Index& n_leaves) {
    auto& [offers, splits, leaves] = lists;
    Index n_splits = 0;
#ifdef EIGEN_VECTORIZE_AVX512
    for (Index n = 0; n < count; n += 8) {
      const __m512i frames = _mm512_loadu_si512(offers.frames + n);
      const auto append = [frames](Visits& to, Index& size, __mmask8 which, __m256i nodes) {
        _mm256_storeu_epi32(to.nodes + size, _mm256_maskz_compress_epi32(which, nodes));
        _mm512_storeu_si512(to.frames + size, _mm512_maskz_compress_epi64(which, frames));
        size += std::popcount(unsigned(which));
      };
      const __m256i children = _mm256_loadu_epi32(offers.children + n);
      const auto is_offer = __mmask8((1 << std::min<Index>(count - n, 8)) - 1);
      const __mmask8 is_live = _mm512_mask_test_epi64_mask(is_offer, frames, frames);
      const __mmask8 is_leaf = _mm256_movepi32_mask(children);
      append(splits, n_splits, is_live & ~is_leaf, _mm256_loadu_epi32(offers.nodes + n));
      append(leaves, n_leaves, is_live & is_leaf, children);
    }
#else
    for (Index n = 0; n < count; ++n) {
      const FrameSet frames = offers.frames[n];
      const std::int32_t child = offers.children[n];
      splits.nodes[n_splits] = offers.nodes[n], splits.frames[n_splits] = frames;
      leaves.nodes[n_leaves] = child, leaves.frames[n_leaves] = frames;
      n_splits += (frames != 0) & (child >= 0), n_leaves += (frames != 0) & (child < 0);
    }
#endif
    return n_splits;
  }

  Buffer<Lists> lists_;
  std::vector<FrameCounts> counts_;
};

}  // namespace adahmm
