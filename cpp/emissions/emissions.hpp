// What the recursions need from a model of the observations.
#pragma once

#include "base/sequences.hpp"
#include "base/statistics.hpp"

namespace adahmm {

// One thread's scratch space for scoring.
class Scorer {
 public:
  virtual ~Scorer() = default;

  // Writes a row of state log-likelihoods per frame. `stride` is the number of states, or that
  // rounded up to whole vectors; the padding is minus infinity. `keep` prepares for accumulate.
  virtual void score(Spans spans, double* rows, Index stride, bool keep) = 0;

  // Adds the statistics of the frames last scored, given a row of state weights for each.
  virtual void accumulate(Spans, const double* /*rows*/, Index /*stride*/, Sums&) {}
};

// One thread's scratch space for when few of the scores matter.
class Bounder {
 public:
  virtual ~Bounder() = default;

  // Writes rows as a Scorer does, but of cheap upper bounds. Returns false if the block has none.
  virtual bool bound(Span block, double* rows, Index stride) = 0;

  // One log-likelihood, at frame t of the block last bounded.
  virtual double score(Index t, Index state) = 0;
};

// Parameters bound to the data that they will score.
class Emissions {
 public:
  Emissions(const Sequences& sequences, Index state_count) : data(sequences), states(state_count) {}
  virtual ~Emissions() = default;
  virtual std::unique_ptr<Scorer> scorer() const = 0;

  virtual bool has_bounds() const { return false; }
  virtual std::unique_ptr<Bounder> bounder() const { return nullptr; }

  // What the scorers have accumulated, as the family's M-step takes it.
  virtual Matrix statistics(const Sums&) const { return {}; }

  // Rough costs per frame, for cutting the work into tasks.
  virtual double cycles() const { return 2.0 * static_cast<double>(states); }
  virtual Index kept_bytes() const { return 0; }

  const Sequences& data;
  const Index states;
};

}  // namespace adahmm
