// Emissions from a Gaussian mixture in each state.
#pragma once

#include "base/columns.hpp"
#include "emissions/emissions.hpp"
#include "emissions/expansion.hpp"
#include "emissions/sparse_moments.hpp"

namespace adahmm {

class MixtureEmissions : public Emissions {
 public:
  // With `allow_float`, scorers throw NeedsDouble if float32 cannot bear a frame.
  MixtureEmissions(const Columns& columns, const MixtureParameters& parameters, Threads threads,
                   bool allow_float);

  std::unique_ptr<Scorer> scorer() const override;
  double cycles() const override;
  Index kept_bytes() const override;

  // Gaussians x MomentLayout.
  Matrix statistics(const Sums& sums) const override;

 private:
  template <class Real>
  class Worker;

  const Columns columns_;
  const Gaussians model_;
  Expansion expansion_;
  SparseLayout sparse_;
  Index sum_step_;  // the Gaussians, rounded up to whole vectors
  std::tuple<Buffer<float>, Buffer<double>> coefficients_;
};

}  // namespace adahmm
