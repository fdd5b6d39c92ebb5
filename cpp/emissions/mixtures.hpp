// Emissions from a Gaussian mixture in each state.
#pragma once

#include "emissions/emissions.hpp"
#include "emissions/expansion.hpp"
#include "emissions/sparse_moments.hpp"

namespace adahmm {

class MixtureEmissions : public Emissions {
 public:
  MixtureEmissions(const Sequences& sequences, const Gaussians& gaussians, bool allow_float);

  std::unique_ptr<Scorer> scorer() const override;
  double cycles() const override;
  Index kept_bytes() const override;

  // Gaussians x MomentLayout.
  Matrix moments(const Sums& sums) const;

 private:
  template <class Real>
  class Worker;

  const Gaussians& model_;
  Expansion expansion_;
  SparseLayout sparse_;
  Index sum_step_;  // the Gaussians, rounded up to whole vectors
  std::tuple<Buffer<float>, Buffer<double>> coefficients_;
};

// Returns job(emissions), in float32 if the data is float32 and that precision can bear it.
template <class Job>
auto with_mixtures(const Sequences& data, const Gaussians& gaussians, Job job) {
  if (data.element == Element::float32 && data.allows_float) {
    try {
      return job(MixtureEmissions(data, gaussians, true));
    } catch (const NeedsDouble&) {
    }
  }
  return job(MixtureEmissions(data, gaussians, false));
}

}  // namespace adahmm
