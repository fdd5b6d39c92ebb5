// Forward-backward for any chain, with an exponent of its own for every state.
//
// In a left-to-right model the path that wins later may now trail by thousands of nats, which one
// shared scale would flush to zero. Wide numbers keep it, as logarithms would, but adding them
// takes a shift where logarithms take an exp and a log.
#pragma once

#include <optional>

#include "base/exponential.hpp"
#include "recursions/recursion.hpp"

namespace adahmm {

ADAHMM_INLINE Wide operator*(Wide a, Wide b) {
  return {a.mantissa * b.mantissa, a.exponent + b.exponent};
}

// The sum of term(n) for n in [begin, end). Its mantissa is never 0, so it can be divided by.
template <class Term>
ADAHMM_INLINE Wide add_up(Index begin, Index end, Term term) {
  Wide sum{1e-300, kNever};
  for (Index n = begin; n < end; ++n) sum.exponent = max(sum.exponent, term(n).exponent);
  for (Index n = begin; n < end; ++n) {
    const auto [mantissa, exponent] = term(n);
    sum.mantissa = multiply_add(mantissa, power_of_two(exponent - sum.exponent), sum.mantissa);
  }
  return sum;
}

// The same number with its mantissa near 1.
ADAHMM_INLINE Wide tidy(Wide x) {
  Doubles carried = 0.0;
  const Doubles mantissa = packet::pfrexp(x.mantissa.lanes, carried.lanes);
  return {mantissa, x.exponent + carried};
}

ADAHMM_INLINE Doubles log_of(Wide x) {
  const Doubles logs = multiply_add(x.exponent, kLog2, log(x.mantissa));
  return choose_below(x.exponent, kNever / 2, -kInfinity, logs);
}

class WideSmoother : public Smoother {
 public:
  WideSmoother(const Chain& chain, bool reversed, bool will_smooth)
      : Smoother(chain), ahead_(chain, reversed) {
    if (will_smooth) back_.emplace(chain, !reversed);
  }

  double cycles() const override {
    return static_cast<double>(20 + 4 * stride + (chain.moves ? 40 : 4) * ahead_.entries());
  }

  void forward(Runs runs, Trellis& trellis) const override {
    runs[0].outcome = forward(runs[0].rows, runs[0].frames, trellis, runs[0].exit);
  }

  void filter(Runs runs, const Trellis& trellis) const override {
    double* rows = runs[0].rows;
    const Index frames = runs[0].frames;
    for (Index at = 0; at < frames * stride; at += stride) {
      const double* exponents = &trellis.filtered_exponents[at];
      const double top = row_max(exponents, stride);
      for (Index s = 0; s < stride; s += kLanes) {
        (Doubles::load(&trellis.filtered[at + s]) *
         power_of_two(Doubles::load(exponents + s) - top))
            .store(rows + at + s);
      }
      scale_row(rows + at, rows + at, stride, 1 / row_sum(rows + at, stride));
    }
  }

  void backward(Runs runs, Trellis& trellis, Tally* transitions) const override {
    double* rows = runs[0].rows;
    const Index frames = runs[0].frames;
    const Index width = stride, mask = interrupt_mask();
    const Index *ends = back_->ends.data(), *targets = back_->sources.data();
    const double* weights = back_->weights.data();
    const Index size = back_->entries() * kLanes;
    const bool counts_each_move = transitions && chain.moves;
    double* counts = nullptr;
    if (counts_each_move) {
      trellis.move_counts.setZero(chain.slots, frames);
      std::fill_n(counts = trellis.step_counts.reserve(size), size, 0.0);
    } else if (transitions) {
      counts = transitions->reach(size);
    }
    for (Index t = frames - 2, at = t * width; t >= 0; --t, at -= width) {
      if ((t & mask) == mask) check_interrupt();
      if (chain.moves) weights = back_->weights_at(trellis, t + 1);
      double* ratios = &trellis.predicted[at + width];
      const double* next_exponents = &trellis.predicted_exponents[at + width];
      for (Index j = 0; j < width; j += kLanes) {
        (Doubles::load(rows + at + width + j) * (1.0 / Doubles::load(ratios + j)))
            .store(ratios + j);
      }
      for (Index i = 0, n = 0; i < width; i += kLanes) {
        const Doubles now = Doubles::load(&trellis.filtered[at + i]);
        const Doubles now_exponent = Doubles::load(&trellis.filtered_exponents[at + i]);
        Doubles posterior = 0.0;
        for (const Index end = ends[i / kLanes]; n < end; ++n) {
          const Index j = targets[n];
          const Doubles share =
              power_of_two(exponent(weights, n) + now_exponent - next_exponents[j]);
          const Doubles flow = mantissa(weights, n) * now * share * ratios[j];
          posterior = posterior + flow;
          if (counts) (Doubles::load(counts + n * kLanes) + flow).store(counts + n * kLanes);
        }
        posterior.store(rows + at + i);
      }
      if (!counts_each_move) continue;
      back_->each_slot([&](Index place, Index slot) {
        trellis.move_counts(slot, t + 1) = std::exchange(counts[place], 0.0);
      });
    }
  }

  void count_transitions(const Tally& tally, double* counts) const override {
    back_->each_slot([&](Index place, Index slot) { counts[slot] = tally[place]; });
  }

 protected:
  // A step multiplies a mantissa by 1/2 to 2 * states, so this many cannot come near the limits.
  static constexpr Index kTidyPeriod = 32;

 private:
  // Exponents must stay whole numbers. One outlier frame can take them past 2^53.
  static constexpr double kLargestExponent = 1e9;

  struct WidePanels : Panels {
    Buffer<double> weights;  // per entry, a vector of mantissas and one of exponents

    WidePanels(const Chain& chain, bool reversed) : Panels(chain, reversed) {
      widen(logs.data(), weights);
    }

    const double* weights_at(Trellis& trellis, Index t) const {
      widen(logs_at(trellis.moves, t, trellis.step_logs), trellis.step_weights);
      return trellis.step_weights.data();
    }

    void widen(const double* from, Buffer<double>& wide) const {
      double* to = wide.reserve(2 * entries() * kLanes);
      for (Index n = 0; n < entries(); ++n, to += 2 * kLanes) {
        const Wide weight = wide_exp(Doubles::load(from + n * kLanes));
        weight.mantissa.store(to);
        weight.exponent.store(to + kLanes);
      }
    }
  };

  Outcome forward(double* rows, Index frames, Trellis& trellis, double* exit) const {
    const Index width = stride, size = frames * width, mask = interrupt_mask();
    double* mantissas = trellis.filtered.reserve(size);
    double* exponents = trellis.filtered_exponents.reserve(size);
    double* predicted = trellis.predicted.reserve(size);
    double* predicted_exponents = trellis.predicted_exponents.reserve(size);
    for (Index at = 0; at < size; at += kLanes) {
      const Wide emission = wide_exp(Doubles::load(rows + at));
      emission.mantissa.store(mantissas + at);
      emission.exponent.store(exponents + at);
    }

    const Index *ends = ahead_.ends.data(), *sources = ahead_.sources.data();
    const double* weights = ahead_.weights.data();
    double shift = 0;
    for (Index t = 0, at = 0; t < frames; ++t, at += width) {
      if ((t & mask) == mask) check_interrupt();
      if (chain.moves && t > 0) weights = ahead_.weights_at(trellis, t);
      for (Index j = 0, begin = 0; t > 0 && j < width; j += kLanes) {
        const double *before = mantissas + at - width, *before_exponents = exponents + at - width;
        const Index end = ends[j / kLanes];
        const auto [sum, top] = add_up(begin, end, [&](Index n) ADAHMM_INLINE_LAMBDA {
          return Wide{mantissa(weights, n), exponent(weights, n)} *
                 Wide{before[sources[n]], before_exponents[sources[n]]};
        });
        sum.store(predicted + at + j);
        top.store(predicted_exponents + at + j);
        (sum * Doubles::load(mantissas + at + j)).store(mantissas + at + j);
        (top + Doubles::load(exponents + at + j)).store(exponents + at + j);
        begin = end;
      }
      const double top = row_max(exponents + at, width);
      if (t % kTidyPeriod == kTidyPeriod - 1 || std::abs(top) > kLargestExponent) {
        if (is_never(top)) return {-kInfinity, t};
        tidy_row(mantissas + at, exponents + at, top);
        shift += top;
      }
    }
    const double* last = exponents + size - width;
    const double top = row_max(last, width);
    for (Index s = 0; s < width; s += kLanes) {
      log_of({Doubles::load(mantissas + size - width + s), Doubles::load(last + s) - top})
          .store(exit + s);
    }
    return conclude(exit, width, (shift + top) * kLog2);
  }

  static ADAHMM_INLINE Doubles mantissa(const double* weights, Index entry) {
    return Doubles::load(weights + 2 * entry * kLanes);
  }
  static ADAHMM_INLINE Doubles exponent(const double* weights, Index entry) {
    return mantissa(weights + kLanes, entry);
  }

  // Brings mantissas back near 1, and the largest exponent near 0.
  void tidy_row(double* mantissas, double* exponents, double top) const {
    for (Index s = 0; s < stride; s += kLanes) {
      const Wide tidied = tidy({Doubles::load(mantissas + s), Doubles::load(exponents + s) - top});
      tidied.mantissa.store(mantissas + s);
      tidied.exponent.store(exponents + s);
    }
  }

  WidePanels ahead_;
  std::optional<WidePanels> back_;
};

}  // namespace adahmm
