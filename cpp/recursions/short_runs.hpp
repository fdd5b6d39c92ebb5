// Scores alone, in extended range, with a short run in each lane.
//
// Lanes over states are mostly idle in a sparse chain: a panel's entry holds an edge or two. Lanes
// over runs visit each edge once for all of them.
#pragma once

#include "recursions/extended_range.hpp"
#include "recursions/strands.hpp"

namespace adahmm {

// It keeps no trellis, so only `forward` may be called.
class ShortRunScorer : public WideSmoother {
 public:
  // A denser chain fills its panels.
  static bool suits(const Chain& chain) {
    return !chain.moves && std::ssize(chain.edges) <= 3 * chain.stride();
  }

  explicit ShortRunScorer(const Chain& chain)
      : WideSmoother(chain, false, false), arrival_ends_(states) {
    chain.each_edge(true, [&](const Edge& edge) {
      const Wide weight = wide_exp(edge.log);
      arrivals_.push_back({edge.target, weight.mantissa.lane(0), weight.exponent.lane(0)});
      ++arrival_ends_[edge.source];
    });
    std::partial_sum(arrival_ends_.begin(), arrival_ends_.end(), arrival_ends_.begin());
  }

  Index together(Index frames) const override { return Strands::together(frames); }

  void forward(Runs runs, Trellis& trellis) const override {
    Index frames = 0, longest = 0;
    for (const Run& run : runs) frames += run.frames, longest = std::max(longest, run.frames);
    const bool fills_lanes = frames >= 2 * longest;
    if (fills_lanes) forward_in_lanes(runs, trellis);
    // Rows also find where an impossible run went wrong.
    for (Run& run : runs) {
      if (!fills_lanes || is_never(run.outcome.gain)) WideSmoother::forward({&run, 1}, trellis);
    }
  }

 private:
  struct Arrival {
    Index source;
    double mantissa, exponent;
  };

  void forward_in_lanes(Runs runs, Trellis& trellis) const {
    const Strands strands(runs, stride);
    auto* now = reinterpret_cast<Wide*>(trellis.factors.reserve(4 * states * kLanes));
    Wide* before = now + states;
    double* scores = trellis.emissions.reserve(stride * kLanes);
    Doubles shifts = 0.0;  // what has been taken from the exponents, to keep their largest at 0
    for (Index t = 0, mask = interrupt_mask(); t <= strands.steps; ++t) {
      if ((t & mask) == mask) check_interrupt();
      std::swap(now, before);
      strands.read(t, scores);
      for (Index s = 0; s < states; ++s) now[s] = wide_exp(Doubles::load(scores + s * kLanes));
      if (t > 0) advance(strands, t, before, now);
      Doubles top = kNever;
      for (Index s = 0; s < states; ++s) top = max(top, now[s].exponent);
      for (Index s = 0; s < states; ++s) now[s].exponent = now[s].exponent - top;
      shifts = shifts + top;
    }
    for (Index s = 0; s < states; ++s) log_of(now[s]).store(scores + s * kLanes);
    for (Index n = 0; n < std::ssize(runs); ++n) {
      for (Index s = 0; s < stride; ++s) {
        runs[n].exit[s] = s < states ? scores[s * kLanes + n] : -kInfinity;
      }
      runs[n].outcome = conclude(runs[n].exit, stride, shifts.lane(n) * kLog2);
    }
  }

  // Turns frame t's emissions, in `now`, into its weights. A strand that has ended keeps its own.
  void advance(const Strands& strands, Index t, const Wide* before, Wide* now) const {
    for (Index s = 0, begin = 0; s < states; begin = arrival_ends_[s++]) {
      const Wide sum = add_up(begin, arrival_ends_[s], [&](Index n) ADAHMM_INLINE_LAMBDA {
        const Arrival& edge = arrivals_[n];
        return before[edge.source] * Wide{edge.mantissa, edge.exponent};
      });
      const Wide moved = t % kTidyPeriod == 0 ? tidy(sum * now[s]) : sum * now[s];
      now[s] = {strands.choose(t - 1, moved.mantissa, before[s].mantissa),
                strands.choose(t - 1, moved.exponent, before[s].exponent)};
    }
  }

  std::vector<Arrival> arrivals_;    // grouped by target
  std::vector<Index> arrival_ends_;  // of each target's group
};

}  // namespace adahmm
