// The votes of decision trees that are held as plain arrays.
#pragma once

#include <bit>
#include <span>

#include "base/simd.hpp"

namespace adahmm {

// A row goes to `child + 1` if its value is above the threshold, and else, as NaN does, to `child`.
// A negative `column` means minus the column ~column, so that NaN can go either way.
struct Node {
  std::int32_t column;
  std::int32_t child;  // after its parent; in a leaf, ~class
  float threshold;

  ADAHMM_INLINE bool is_above(const float* row, Index step) const {
    const auto bits = std::bit_cast<std::int32_t>(row[(column ^ column >> 31) * step]);
    return std::bit_cast<float>(bits ^ (column & INT32_MIN)) > threshold;
  }
};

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
      faults |= ((column ^ column >> 31) >= most) | (child < least) | (child >= last) |
                ((child >= 0) & (child <= n));
    }
    if (is_damaged || faults) refuse("the forest is damaged, or was grown on other columns");
  }

  // Writes each class's share of the votes, `out_step` apart, for `count` rows given by column.
  // `columns` must be readable up to a multiple of kWalks rows.
  static constexpr int kWalks = 8;
  void vote(const float* columns, Index step, Index count, float* out, Index out_step) const {
    for (Index k = 0; k < classes; ++k) std::fill_n(out + k * out_step, count, 0.0f);
    const Node* all = nodes.data();
    for (const Index root : roots) {
      for (Index first = 0; first < count; first += kWalks) {
        // Several walks at once and no branches, so that their loads overlap.
        std::int32_t at[kWalks], leaves;
        std::fill_n(at, kWalks, std::int32_t(root));
        do {
          leaves = -1;
          unroll<kWalks>([&](auto w) ADAHMM_INLINE_LAMBDA {
            const Node& node = all[at[w]];
            const std::int32_t next = node.child + node.is_above(columns + first + w, step);
            const std::int32_t stays = node.child >> 31;
            at[w] = (at[w] & stays) | (next & ~stays);
            leaves &= stays;
          });
        } while (!leaves);
        for (Index w = 0; w < std::min<Index>(kWalks, count - first); ++w) {
          out[~all[at[w]].child * out_step + first + w] += 1;
        }
      }
    }
    for (Index k = 0; k < classes; ++k) {
      for (Index n = 0; n < count; ++n) out[k * out_step + n] /= float(roots.size());
    }
  }
};

}  // namespace adahmm
