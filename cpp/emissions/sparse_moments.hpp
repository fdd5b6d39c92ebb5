// Moments of diagonal Gaussians from only the frames that count for each.
//
// With many features, a frame gives nearly all its weight to a few Gaussians. Its other weights are
// too small to change their sums, and visiting the few beats a matrix product.
#pragma once

#include <array>
#include <bit>

#include "base/multiply.hpp"
#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "emissions/gaussians.hpp"

namespace adahmm {

// The tally holds each Gaussian's first and second moments, padded to whole vectors, then each
// one's count, then the number of blocks seen.
class SparseLayout {
 public:
  explicit SparseLayout(const Gaussians& gaussians)
      : model(gaussians),
        width(round_up(model.features, kLanes)),
        counts(2 * width * model.count()),
        blocks(counts + model.count()) {
    if (!may_pay()) return;
    means = Buffer<double>(model.count() * width, 0.0);
    for (Index g = 0; g < model.count(); ++g) {
      std::copy_n(model.mean(g), model.features, &means[g * width]);
    }
  }

  bool may_pay() const { return !model.is_full && model.features >= 24 && model.count() >= 16; }

  void add_moments(const Tally& sums, Index g, double* moments) const {
    if (sums.size() == 0) return;
    const MomentLayout at = model.moments();
    moments[at.count] += sums[counts + g];
    for (Index d = 0; d < model.features; ++d) {
      moments[at.observed + d] += sums[counts + g];
      moments[at.first() + d] += sums[2 * g * width + d];
      moments[at.second() + d] += sums[(2 * g + 1) * width + d];
    }
  }

  const Gaussians& model;
  const Index width, counts, blocks;
  Buffer<double> means;  // Gaussians x width
};

// One thread's scratch space.
template <class Real>
class SparseMoments {
  using V = Vec<Real>;

 public:
  explicit SparseMoments(const SparseLayout& layout)
      : at_(layout), model_(layout.model), ones_(kBlock, Real(1)) {}

  // Adds a block without missing values, or returns false if too many of its frames count.
  // A Gaussian's weights are its state's row of `states`, times its row of any `parts`.
  bool add(const Sequences& data, Spans block, const Real* states, const Real* parts, Sums& sums) {
    double* totals = sums.sparse.reach(at_.blocks + 1);
    if (!choose(count_frames(block), states, parts, totals, sums.emissions)) return false;
    // Whole vectors overhang a row, into lanes that nobody reads.
    double* rows = rows_.reserve(kBlock * model_.features + kLanes);
    std::fill_n(copy_rows(data, block, rows), kLanes, 0.0);
    for (Index d = 0; d < at_.width; d += kMostVectors * kLanes) {
      const Index vectors = std::min<Index>((at_.width - d) / kLanes, kMostVectors);
      with_fixed_size<kMostVectors>(vectors, [&](auto size) {
        if constexpr (size > 0) add_features<size>(rows, d, totals);
      });
    }
    return true;
  }

 private:
  static constexpr int kMostVectors = kRegisters / 4;
  // Of a Gaussian's mean weight in a block. A block loses at most kBlock times this share.
  static constexpr double kNegligible = std::is_same_v<Real, float> ? 1e-7 : 1e-12;
  static_assert(kBlock == 96);

  // A bit for each frame of a block.
  struct Chosen {
    Index gaussian;
    const Real *state, *part;  // the factors of its weights
    std::uint64_t low, high;

    Index size() const { return std::popcount(low) + std::popcount(high); }
    // Without a branch, which would be mispredicted once for every Gaussian.
    Index pop() {
      const std::uint64_t is_high = low == 0;
      const Index frame = std::countr_zero(low) + (std::countr_zero(high) & -is_high);
      high &= high - is_high;
      low &= low - 1;
      return frame;
    }
  };

  // The first term of `dense` is each Gaussian's weight in the blocks that were not sparse.
  bool choose(Index frames, const Real* states, const Real* parts, double* totals,
              const Tally& dense) {
    // What the matrix product would cost, in multiply-adds of whole vectors.
    Index budget = (model_.count() + 8) * (2 * model_.features + 8) * divide_up(frames, V::size);
    const Index frame_cost = 3 * at_.width / kLanes + 8, gaussian_cost = 80;
    const double share = kNegligible / ++totals[at_.blocks];
    Chosen* chosen = chosen_.reserve(model_.count());
    for (Index g = 0; g < model_.count() && budget > 0; ++g) {
      const Real* state = states + g / model_.parts * kBlock;
      const Real* part = parts ? parts + g * kBlock : ones_.data();
      alignas(64) Real weights[kBlock];
      V total = Real(0);
      for (Index t = 0; t < kBlock; t += V::size) {
        const V value = t < frames ? V::load(state + t) * V::load(part + t) : V(Real(0));
        value.store(weights + t);
        total = total + value;
      }
      const Real least = Real(share * std::abs(dense[g] + totals[at_.counts + g] + total.sum()));
      *chosen = {g, state, part, above(weights, least) | above(weights + 32, least) << 32,
                 above(weights + 64, least)};
      const Index kept = chosen->size();
      budget -= (kept > 0) * gaussian_cost + kept * frame_cost;
      chosen += kept > 0;
    }
    visited_ = chosen - chosen_.data();
    return budget > 0;
  }

  // Bit n is set if weights[n] is larger than `least`, for n below 32.
  static std::uint64_t above(const Real* weights, Real least) {
    using Word = std::conditional_t<std::is_same_v<Real, float>, std::uint32_t, std::uint64_t>;
    static constexpr auto kBits = [] {
      std::array<Word, 32> bits{};
      for (int n = 0; n < 32; ++n) bits[n] = Word{1} << n;
      return bits;
    }();
    Word word = 0;
    for (int n = 0; n < 32; ++n) word |= kBits[n] & -Word{std::abs(weights[n]) > least};
    return word;
  }

  template <int Vectors>
  void add_features(const double* rows, Index d, double* totals) const {
    const Index width = at_.width, features = model_.features;
    for (Chosen chosen : std::span(chosen_.data(), visited_)) {
      const Index g = chosen.gaussian;
      const double* mean = &at_.means[g * width + d];
      Doubles firsts[Vectors], seconds[Vectors];
      unroll<Vectors>([&](auto v) ADAHMM_INLINE_LAMBDA { firsts[v] = seconds[v] = 0.0; });
      double count = 0;
      for (Index left = chosen.size(); left > 0; --left) {
        const Index t = chosen.pop();
        const double weight = chosen.state[t] * chosen.part[t], *row = rows + t * features + d;
        count += weight;
        unroll<Vectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
          const Doubles difference =
              Doubles::load(row + v * kLanes) - Doubles::load(mean + v * kLanes);
          const Doubles weighted = difference * weight;
          firsts[v] = firsts[v] + weighted;
          seconds[v] = multiply_add(weighted, difference, seconds[v]);
        });
      }
      if (d == 0) totals[at_.counts + g] += count;
      unroll<Vectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
        const AddTo add{totals + d, width};
        add(2 * g, v * kLanes, firsts[v]);
        add(2 * g + 1, v * kLanes, seconds[v]);
      });
    }
  }

  const SparseLayout& at_;
  const Gaussians& model_;
  const Buffer<Real> ones_;
  Buffer<Chosen> chosen_;
  Index visited_ = 0;  // the Gaussians that have a chosen frame
  Buffer<double> rows_;
};

}  // namespace adahmm
