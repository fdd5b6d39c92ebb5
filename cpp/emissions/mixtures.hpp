// Emissions from a Gaussian mixture in each state.
#pragma once

#include <mutex>
#include <optional>

#include "base/columns.hpp"
#include "emissions/bounds.hpp"
#include "emissions/emissions.hpp"
#include "emissions/marginals.hpp"
#include "emissions/sparse_moments.hpp"

namespace adahmm {

class MixtureEmissions : public Emissions {
 public:
  // With `allow_float`, scorers throw NeedsDouble if float32 cannot bear a frame.
  MixtureEmissions(const Columns& columns, const MixtureParameters& parameters, Threads threads,
                   bool allow_float);

  std::unique_ptr<Scorer> scorer() const override;
  bool has_bounds() const override { return !expansion_.is_float && BoundTables::suit(model_); }
  std::unique_ptr<Bounder> bounder() const override;
  double cycles() const override;
  Index kept_bytes() const override;

  // Gaussians x MomentLayout.
  Matrix statistics(const Sums& sums) const override;

 private:
  template <class Real>
  class Worker;

  // Made when a block first needs them.
  const GapTables& gap_tables() const;

  const Columns columns_;
  const Gaussians model_;
  Expansion expansion_;
  SparseLayout sparse_;
  Index sum_step_;  // the Gaussians, rounded up to whole vectors
  std::tuple<Buffer<float>, Buffer<double>> coefficients_;
  mutable std::mutex tables_lock_;
  mutable std::optional<BoundTables> bound_tables_;
  mutable std::optional<GapTables> gap_tables_;
};

}  // namespace adahmm
