// What the drivers need from a recursion over the rows of pieces of sequences.
#pragma once

#include "base/parallel.hpp"
#include "base/statistics.hpp"
#include "recursions/transitions.hpp"

namespace adahmm {

// One thread's record of a forward pass, a row per frame. Each recursion uses what it needs.
struct Trellis {
  Buffer<double> filtered, filtered_exponents;    // with the frame's own emission
  Buffer<double> predicted, predicted_exponents;  // without it
  Buffer<double> emissions, factors;

  // Only for a chain that varies: see `Moves`. The caller sets `moves`, in the order of the rows.
  Matrix moves, move_counts;
  Buffer<double> step_logs, step_weights, step_counts;
};

struct Outcome {
  double gain = 0;           // the last row's log weights are gain + exit
  Index impossible_at = -1;  // the first row that no path reaches
};

// One piece on its way through a recursion.
struct Run {
  double* rows;  // log-likelihoods, the first with the log start weights added; overwritten
  Index frames;
  double* exit;  // undefined if the outcome is impossible
  // If not null, where a recursion may keep what would shorten a later run of the same piece.
  std::vector<double>* notes = nullptr;
  Outcome outcome{};
  Index* path = nullptr;  // for tracing back, from `last_state`
  Index last_state = 0;

  bool is_possible() const { return outcome.impossible_at < 0; }
};
using Runs = std::span<Run>;

// Shifts `exit` so that its largest is 0, and moves the shift into the gain.
inline Outcome conclude(double* exit, Index stride, double gain) {
  const double top = row_max(exit, stride);
  scale_row(exit, exit, stride, 1, -top);
  return {gain + top};
}

class Recursion {
 public:
  explicit Recursion(const Chain& chain)
      : chain(chain), states(chain.states), stride(chain.stride()) {}
  virtual ~Recursion() = default;

  // How many runs of this length are best given to one call. It can take together(1) of any length.
  virtual Index together(Index /*frames*/) const { return 1; }

  // Sets each run's exit and outcome.
  virtual void forward(Runs runs, Trellis& trellis) const = 0;

  virtual double cycles() const = 0;  // per frame, roughly

  const Chain& chain;
  const Index states, stride;

 protected:
  // Frames between looks for an interrupt.
  Index interrupt_mask() const { return cycles() > 1e4 ? 15 : 0xffff; }
};

// A recursion that finds the best path.
class Decoder : public Recursion {
 public:
  using Recursion::Recursion;

  // After forward, unless every run is impossible: writes the states before the last frame. Ties go
  // to the lowest state.
  virtual void trace_back(Runs runs, Trellis& trellis) const = 0;
};

// A recursion that sums over paths. Its later passes too need one run that is possible.
//
// A backward pass over rows needs neither emissions nor scaling. Given state j at the next frame,
// the chance of state i now is filtered(i) * transition(i, j) / predicted(j), so it only ever
// multiplies probabilities by probabilities, and an underflow there loses less than 1e-308.
class Smoother : public Recursion {
 public:
  using Recursion::Recursion;

  // After forward: writes each frame's state probabilities given the frames so far.
  virtual void filter(Runs runs, const Trellis& trellis) const = 0;

  // After forward: given the last row's posteriors, times any weight, fills the earlier rows.
  // Unless `transitions` is null, adds to it; or, if the chain varies, sets trellis.move_counts.
  virtual void backward(Runs runs, Trellis& trellis, Tally* transitions) const = 0;

  // Turns such a tally into the expected count of each edge, at its slot.
  virtual void count_transitions(const Tally& tally, double* counts) const = 0;
};

}  // namespace adahmm
