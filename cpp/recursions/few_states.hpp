// The scaled smoother and the best path of a chain with few states, over strands.
#pragma once

#include <optional>

#include "base/exponential.hpp"
#include "recursions/strands.hpp"
#include "recursions/viterbi.hpp"

namespace adahmm {

// Takes the largest from each lane's scores and returns it, or a finite stand-in for minus
// infinity.
template <int States>
ADAHMM_INLINE Doubles lower_to_zero(Column<States>& scores) {
  const Doubles top = max(scores.template total<MaxPlus>(), std::numeric_limits<double>::lowest());
  scores = Column<States>::of([&](int s) ADAHMM_INLINE_LAMBDA { return scores[s] - top; });
  return top;
}

// The strands' scores at frame t with their largest at 0. What that took is added to `gains`.
template <int States>
ADAHMM_INLINE Column<States> take_scores(const Strands& strands, Index t, Doubles& gains) {
  Column<States> scores = strands.read<States>(t);
  const Doubles top = lower_to_zero(scores);
  gains = t == 0 ? strands.at_entry<1>(top, 0.0) : gains + strands.choose(t - 1, top, 0.0);
  return scores;
}

// For the chains that suit `ScaledSmoother`. Each direction's weights include their own frame's
// emission. A move forward is scaled by the total of the frame that it leaves. The same factor then
// serves the move back, which keeps the posteriors' total as it is with no division.
class FewStateSmoother : public Smoother {
 public:
  FewStateSmoother(const Chain& chain, bool reversed)
      : Smoother(chain),
        ahead_(dense_matrix(chain, reversed, 0, exp<double>)),
        back_(dense_matrix(chain, !reversed, 0, exp<double>)) {}

  double cycles() const override { return static_cast<double>(8 + 30 * states / kLanes); }
  Index together(Index frames) const override { return Strands::together(frames); }

  void forward(Runs runs, Trellis& trellis) const override {
    with_few_states(states, [&](auto size) { forward<size()>(Strands(runs, stride), trellis); });
  }

  void filter(Runs runs, const Trellis& trellis) const override {
    with_few_states(states, [&](auto size) {
      const Strands strands(runs, stride);
      const auto* past = Column<size()>::in(trellis.filtered);
      for (Index t = 0; t <= strands.steps; ++t) strands.write(t, past[t] * rescaling(past[t]), 0);
    });
  }

  void backward(Runs runs, Trellis& trellis, Tally* transitions) const override {
    with_few_states(
        states, [&](auto size) { backward<size()>(Strands(runs, stride), trellis, transitions); });
  }

  void count_transitions(const Tally& tally, double* counts) const override {
    for (const Edge& edge : chain.edges) {
      counts[edge.slot] =
          tally[edge.source * states + edge.target] * ahead_[edge.source * stride + edge.target];
    }
  }

 private:
  static constexpr double kTiny = 1e-300;  // stands in for a divisor of 0, where no path is left
  static constexpr double kTolerance = 1e-13;
  static constexpr Index kChunk = 16;  // steps whose transitions are counted at a time

  static auto differs_by(double tolerance) {
    return [tolerance](Doubles a, Doubles b)
               ADAHMM_INLINE_LAMBDA { return max(a - b, b - a) - max(a, 0.0 - a) * tolerance; };
  }

  // The factor that makes the weights add up to 1.
  template <int States>
  static ADAHMM_INLINE Doubles rescaling(const Column<States>& weights) {
    return 1.0 / max(weights.template total<SumProduct>(), kTiny);
  }

  template <int States>
  void forward(const Strands& strands, Trellis& trellis) const {
    using Weights = Column<States>;
    Weights* emissions = Weights::reserve(trellis.emissions, strands.steps + 2);
    Weights* past = Weights::reserve(trellis.filtered, strands.steps + 1);
    auto* factors = Column<1>::reserve(trellis.factors, strands.steps);
    const double* matrix = ahead_.data();
    Doubles gains = 0.0;
    Weights scores = take_scores<States>(strands, 0, gains);
    const auto exponentiate = [&](Index t) ADAHMM_INLINE_LAMBDA {
      emissions[t] = Weights::of([&](int s) ADAHMM_INLINE_LAMBDA { return exp(scores[s]); });
      scores = take_scores<States>(strands, t + 1, gains);
    };
    const auto ahead = [&](Index t, const Weights& before) ADAHMM_INLINE_LAMBDA {
      const Doubles factor = rescaling(before);
      factors[t - 1] = {strands.choose(t - 1, factor, 0.0)};
      return before.template times<SumProduct>(matrix) * emissions[t] * factor;
    };
    // Later frames' scores and exponentials fill the time that a step spends waiting.
    const auto first_ahead = [&](Index t, const Weights& before) ADAHMM_INLINE_LAMBDA {
      const Weights after = ahead(t, before);
      exponentiate(t + 1);
      return after;
    };
    for (Index t = 0; t < 2; ++t) exponentiate(t);
    past[0] = emissions[0];
    strands.sweep_ahead(past, first_ahead, ahead, differs_by(kTolerance));

    // A factor is at most 1e50, so four at a time cannot overflow.
    for (Index t = 0; t < strands.steps;) {
      Doubles product = 1.0;
      for (const Index end = std::min(t + 4, strands.steps); t < end; ++t) {
        product = product * strands.choose(t, factors[t][0], 1.0);
      }
      gains = gains - log_of_positive(product);
    }
    Weights logs;
    for (int s = 0; s < States; ++s) logs.values[s] = log(past[strands.steps][s]);
    strands.conclude_runs(past, 0, logs, gains);
  }

  template <int States>
  void backward(const Strands& strands, Trellis& trellis, Tally* transitions) const {
    using Weights = Column<States>;
    const Index steps = strands.steps;
    const Weights *emissions = Weights::in(trellis.emissions),
                  *past = Weights::in(trellis.filtered);
    Weights* future = Weights::reserve(trellis.predicted, steps + 1);
    const double* matrix = back_.data();

    const Weights last = Weights::read([&](Index k) ADAHMM_INLINE_LAMBDA {
      return strands.run(k).rows + (strands.run(k).frames - 1) * stride;
    });
    // A share guesses that the frames after it say nothing.
    const Doubles guess = last.template total<SumProduct>() * rescaling(past[steps]);
    future[steps] = emissions[steps] * Weights::of([&](int s) ADAHMM_INLINE_LAMBDA {
                      return strands.at_entry<-1>(last[s] / max(past[steps][s], kTiny), guess);
                    });
    // The posteriors fill the time that a step spends waiting. A step that is mended rewrites them.
    const auto* factors = Column<1>::in(trellis.factors);
    const auto back = [&](Index t, const Weights& after) ADAHMM_INLINE_LAMBDA {
      const Weights onward = after.template times<SumProduct>(matrix) * factors[t][0];
      strands.write(t, past[t] * onward, 1);
      return onward * emissions[t];
    };
    // What mending left over on the way forward is now an error of scale, which never fades.
    strands.sweep<-1>(future, back, back, differs_by(3 * kTolerance));
    if (transitions == nullptr) return;

    Doubles pairs[States][States];
    std::fill_n(pairs[0], States * States, 0.0);
    for (Index begin = 0; begin < steps; begin += kChunk) {
      const Index count = std::min(kChunk, steps - begin);
      Weights shares[kChunk];
      for (Index n = 0; n < count; ++n) shares[n] = past[begin + n] * factors[begin + n][0];
      add_products(shares, future + begin + 1, count, pairs);
    }
    double* sums = transitions->reach(States * States);
    for (int n = 0; n < States * States; ++n) sums[n] += pairs[n / States][n % States].sum();
  }

  Buffer<double> ahead_, back_;
};

class FewStateViterbi : public Decoder {
 public:
  explicit FewStateViterbi(const Chain& chain)
      : Decoder(chain),
        logs_(dense_matrix(chain, false, -kInfinity, [](Doubles logs) { return logs; })) {
    if (!chain.is_full()) by_rows_.emplace(chain);
  }

  double cycles() const override { return static_cast<double>(8 + 15 * states / kLanes); }
  Index together(Index frames) const override { return Strands::together(frames); }

  void forward(Runs runs, Trellis& trellis) const override {
    if (goes_by_rows(runs)) return by_rows_->forward(runs, trellis);
    with_few_states(states, [&](auto size) { forward<size()>(Strands(runs, stride), trellis); });
  }

  void trace_back(Runs runs, Trellis& trellis) const override {
    if (goes_by_rows(runs)) return by_rows_->trace_back(runs, trellis);
    const Strands strands(runs, stride);
    auto* path = Column<1>::reserve(trellis.predicted, strands.steps + 1);
    for (Index k = 0; k < kLanes; ++k) {
      trellis.predicted[strands.steps * kLanes + k] =
          static_cast<double>(strands.run(k).last_state);
    }
    with_few_states(states, [&](auto size) { trace_back<size()>(strands, trellis, path); });
    double* by_lane = trellis.emissions.data();
    transpose(trellis.predicted.data(), kLanes, strands.steps, kLanes, by_lane, strands.steps);
    for (Index k = 0; k < kLanes; ++k, by_lane += strands.steps) {
      std::transform(by_lane, by_lane + strands.moves[k], strands.run(k).path + strands.first[k],
                     [](double state) { return static_cast<Index>(state); });
    }
  }

 private:
  static constexpr double kTolerance = 1e-12;  // in nats

  // A chain that lacks some moves may never forget, and its shares would then be run many times.
  bool goes_by_rows(Runs runs) const { return by_rows_ && Strands::are_shares(runs); }

  template <int States>
  void forward(const Strands& strands, Trellis& trellis) const {
    using Scores = Column<States>;
    Scores* emissions = Scores::reserve(trellis.emissions, strands.steps + 1);
    Scores* best = Scores::reserve(trellis.filtered, strands.steps + 1);
    const double* matrix = logs_.data();
    // Scores are kept with their largest at 0, so that an outlier cannot blur later frames.
    const auto ahead = [&](Index t, Scores before) ADAHMM_INLINE_LAMBDA {
      lower_to_zero(before);
      const Scores moved = before.template times<MaxPlus>(matrix);
      return Scores::of([&](int s) ADAHMM_INLINE_LAMBDA { return moved[s] + emissions[t][s]; });
    };
    Doubles gains = 0.0;
    const auto first_ahead = [&](Index t, const Scores& before) ADAHMM_INLINE_LAMBDA {
      emissions[t] = take_scores<States>(strands, t, gains);
      return ahead(t, before);
    };
    best[0] = take_scores<States>(strands, 0, gains);
    strands.sweep_ahead(best, first_ahead, ahead, [](Doubles a, Doubles b) ADAHMM_INLINE_LAMBDA {
      const Doubles gap = max(a, kNever) - max(b, kNever);
      return max(gap, 0.0 - gap) - kTolerance;
    });
    for (Index t = 0; t < strands.steps; ++t) {
      gains = gains + strands.choose(t, best[t].template total<MaxPlus>(), 0.0);
    }
    strands.conclude_runs(best, -kInfinity, best[strands.steps], gains);
  }

  // States are held as doubles.
  template <int States>
  void trace_back(const Strands& strands, const Trellis& trellis, Column<1>* path) const {
    const auto* best = Column<States>::in(trellis.filtered);
    const double* matrix = logs_.data();
    const auto back = [&](Index t, Column<1> next) ADAHMM_INLINE_LAMBDA {
      Column<States> scores = best[t];
      lower_to_zero(scores);
      const auto best_source = [&](auto weight_of) ADAHMM_INLINE_LAMBDA {
        Doubles top = -kInfinity, source = 0.0;
        unroll<States>([&](int i) ADAHMM_INLINE_LAMBDA {
          const Doubles score = scores[i] + weight_of(matrix + i * round_up(States, kLanes));
          source = choose_below(top, score, double(i), source);
          top = max(top, score);
        });
        return source;
      };
      const auto for_next = [&](auto of_state) ADAHMM_INLINE_LAMBDA {
        Doubles chosen = of_state(0);
        unroll<States - 1>([&](int j) ADAHMM_INLINE_LAMBDA {
          chosen = choose_below(j + 0.5, next[0], of_state(j + 1), chosen);
        });
        return chosen;
      };
      // Finding every state's source is more work, but none of it waits for the step before.
      if constexpr (States <= 4) {
        return Column<1>{for_next([&](int j) ADAHMM_INLINE_LAMBDA {
          return best_source([=](const double* row) ADAHMM_INLINE_LAMBDA { return row[j]; });
        })};
      } else {
        return Column<1>{best_source([&](const double* row) ADAHMM_INLINE_LAMBDA {
          return for_next([=](int j) ADAHMM_INLINE_LAMBDA { return Doubles(row[j]); });
        })};
      }
    };
    strands.sweep<-1>(path, back, back,
                      [](Doubles a, Doubles b) ADAHMM_INLINE_LAMBDA { return max(a - b, b - a); });
  }

  Buffer<double> logs_;
  std::optional<Viterbi> by_rows_;
};

}  // namespace adahmm
