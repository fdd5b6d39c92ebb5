// Forward-backward in ordinary doubles, for chains in which every transition is possible.
//
// Scaling is exact only there. Every state inherits at least kWeakest of the total at each step,
// so a path that underflows is outweighed by 1e30 or more whatever comes later.
#pragma once

#include <bit>

#include "base/exponential.hpp"
#include "base/multiply.hpp"
#include "recursions/recursion.hpp"

namespace adahmm {

class ScaledSmoother : public Smoother {
 public:
  static bool suits(const Chain& chain) {
    const auto is_moderate = [least = std::log(kWeakest)](const Edge& edge) {
      return edge.log >= least && edge.log <= 0;
    };
    return !chain.moves && chain.is_full() && std::ranges::all_of(chain.edges, is_moderate);
  }

  ScaledSmoother(const Chain& chain, bool reversed, bool will_smooth)
      : Smoother(chain), ahead_(dense_matrix(chain, reversed, 0, exp<double>)) {
    if (will_smooth) back_ = dense_matrix(chain, !reversed, 0, exp<double>);
  }

  double cycles() const override { return 30 + static_cast<double>((states + 30) * stride) / 6; }

  void forward(Runs runs, Trellis& trellis) const override {
    runs[0].outcome = forward(runs[0].rows, runs[0].frames, trellis, runs[0].exit);
  }

  void filter(Runs runs, const Trellis& trellis) const override {
    double* rows = runs[0].rows;
    const Index frames = runs[0].frames;
    for (Index at = 0; at < frames * stride; at += stride) {
      const double* row = &trellis.filtered[at];
      scale_row(row, rows + at, stride, 1 / row_sum(row, stride));
    }
  }

  void backward(Runs runs, Trellis& trellis, Tally* transitions) const override {
    double* rows = runs[0].rows;
    const Index frames = runs[0].frames;
    if (frames == 1) return;
    // Posterior over predicted, for a block of frames and the one before them.
    double* ratios = trellis.factors.reserve((kBlock + 1) * stride);
    const double* last = rows + (frames - 1) * stride;
    for (Index s = 0; s < states; ++s) ratios[s] = last[s] / trellis.predicted[s];
    std::fill(ratios + states, ratios + stride, 0.0);
    for (Index end = frames - 1; end > 0; end -= kBlock) {
      const Index count = std::min(kBlock, end), at = (end - count) * stride;
      check_interrupt();
      std::copy_n(ratios, stride, ratios + count * stride);
      smooth(rows + at, &trellis.filtered[at], count, ratios);
      if (transitions == nullptr) continue;
      multiply<double>({&trellis.filtered[at], 1, stride}, ratios + stride, stride, states, stride,
                       count, AddTo{transitions->reach(states * stride), stride});
    }
  }

  void count_transitions(const Tally& tally, double* counts) const override {
    for (const Edge& edge : chain.edges) {
      const Index at = edge.source * stride + edge.target;
      counts[edge.slot] = tally[at] * ahead_[at];
    }
  }

 private:
  static constexpr double kWeakest = 1e-50;
  // The total is never below kWeakest^4 / kDrift, which leaves that margin above 1e-308.
  static constexpr Index kRescalePeriod = 4;
  static constexpr double kDrift = 1e25;

  // Turns a row of logarithms into likelihoods whose largest is 1, and returns the log of that.
  ADAHMM_INLINE double exponentiate(double* row) const {
    const Index width = stride;
    const double top = row_max(row, width);
    for (Index s = 0; s < width; s += kLanes) exp(Doubles::load(row + s) - top).store(row + s);
    return top;
  }

  Outcome forward(double* rows, Index frames, Trellis& trellis, double* exit) const {
    const Index width = stride, mask = interrupt_mask();
    double* filtered = trellis.filtered.reserve(frames * width);
    double* predicted = trellis.predicted.reserve(width);  // only the last row's is needed
    const double* matrix = ahead_.data();
    const Index count = states;
    double gain = exponentiate(rows);
    std::copy_n(rows, width, filtered);
    Index halvings = 0;
    for (Index t = 0, at = 0; t < frames; ++t, at += width) {
      if ((t & mask) == mask) check_interrupt();
      if (gain == -kInfinity) return {-kInfinity, t};
      // The next frame's exponentials fill the time that a step spends waiting.
      if (t + 1 < frames) gain += exponentiate(rows + at + width);
      if (t == 0) continue;
      const double* before = filtered + at - width;
      // A rare branch, so that steps need not wait for the sum.
      const double total = t % kRescalePeriod == 0 ? row_sum(before, width) : 1;
      if (total < 1 / kDrift || total > kDrift) [[unlikely]] {
        const Index exponent = (std::bit_cast<Index>(total) >> 52) - 1023;
        halvings += exponent;
        scale_row(rows + at, rows + at, width, std::bit_cast<double>((1023 - exponent) << 52));
      }
      dense_step<SumProduct>(t, before, matrix, count,
                             [&](Index j, Doubles sum) ADAHMM_INLINE_LAMBDA {
                               const Doubles now = sum * Doubles::load(rows + at + j);
                               sum.store(predicted + j);
                               now.store(filtered + at + j);
                             });
    }
    const double* last = filtered + (frames - 1) * width;
    for (Index s = 0; s < width; s += kLanes) log(Doubles::load(last + s)).store(exit + s);
    return conclude(exit, width, gain + static_cast<double>(halvings) * kLog2);
  }

  // Turns `frames` rows of emissions into posteriors, given the ratios of the frame after them.
  void smooth(double* rows, const double* filtered, Index frames, double* ratios) const {
    const Index width = stride, count = states, mask = interrupt_mask();
    const double* matrix = back_.data();
    for (Index t = frames - 1, at = t * width; t >= 0; --t, at -= width) {
      if ((t & mask) == mask) check_interrupt();
      dense_step<SumProduct>(t, ratios + at + width, matrix, count,
                             [&](Index i, Doubles sum) ADAHMM_INLINE_LAMBDA {
                               (sum * Doubles::load(rows + at + i)).store(ratios + at + i);
                               (sum * Doubles::load(filtered + at + i)).store(rows + at + i);
                             });
    }
  }

  Buffer<double> ahead_, back_;
};

}  // namespace adahmm
