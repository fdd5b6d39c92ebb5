// The binding that fuses the frame models' outputs into the chain's scores.
#include "frame_models/fusion.hpp"

#include "bindings/arguments.hpp"

namespace adahmm {
namespace {

// These three are Python's `LogLinearFusion`, `Posterior` and `ModelOutputs`.
struct FusionArgument : Struct {
  ADAHMM_FIELD(Array, prior);
  ADAHMM_FIELD(Singles, phase_shares);
  ADAHMM_FIELD(Singles, acoustic_scales);
  ADAHMM_FIELD(Singles, novel_scores);
  ADAHMM_FIELD(double, probability_floor);
  ADAHMM_FIELD(double, phase_floor);
  ADAHMM_FIELD(double, phase_weight);
  ADAHMM_FIELD(double, likelihood_weight);
  ADAHMM_FIELD(double, likelihood_floor);
  ADAHMM_FIELD(double, least_trust);
  ADAHMM_FIELD(double, boundary_weight);
  ADAHMM_FIELD(double, boundary_floor);
  ADAHMM_FIELD(double, boundary_bias);

  Fusion view() const {
    const Index classes = novel_scores.size();
    require_shape(prior, {classes, kPhases}, "prior");
    require_shape(phase_shares, {classes, kPhases}, "phase_shares");
    require_shape(acoustic_scales, {classes}, "acoustic_scales");
    return {classes,           phase_shares.data(), acoustic_scales.data(), novel_scores.data(),
            probability_floor, phase_floor,         phase_weight,           likelihood_weight,
            likelihood_floor,  least_trust,         boundary_weight,        boundary_floor,
            boundary_bias};
  }
};

struct PosteriorArgument : Struct {
  ADAHMM_FIELD(Singles, values);
  ADAHMM_FIELD(double, weight);
  ADAHMM_FIELD(std::optional<Array>, prior);
  ADAHMM_FIELD(double, inverse_temperature);

  Posterior view(const Array& wanted_prior, Index rows) const {
    require_shape(values, {wanted_prior.size(), rows}, "a posterior");
    if (prior) require_shape(*prior, shape_of(wanted_prior), "a posterior's prior");
    std::vector<float> ratio(wanted_prior.size());
    for (std::size_t n = 0; n < ratio.size(); ++n) {
      ratio[n] = float(wanted_prior.data()[n] / (prior ? prior->data()[n] : 1));
    }
    return {values.data(), inverse_temperature, ratio, weight};
  }
};

struct OutputsArgument : Struct {
  ADAHMM_FIELD(std::vector<PosteriorArgument>, posteriors);
  ADAHMM_FIELD(Singles, boundary);
  ADAHMM_FIELD(Singles, log_likelihoods);
  ADAHMM_FIELD(Singles, novelty);
  ADAHMM_FIELD(Singles, observed);
};

py::tuple fuse_outputs(const FusionArgument& argument, const OutputsArgument& given,
                       Threads threads) {
  const Fusion fusion = argument.view();
  const Index classes = fusion.classes, rows = given.boundary.size();
  require_shape(given.log_likelihoods, {classes, rows}, "log_likelihoods");
  require_shape(given.novelty, {rows}, "novelty");
  require_shape(given.observed, {rows}, "observed");
  ModelOutputs outputs{rows,
                       {},
                       given.boundary.data(),
                       given.log_likelihoods.data(),
                       given.novelty.data(),
                       given.observed.data()};
  for (const auto& one : given.posteriors)
    outputs.posteriors.push_back(one.view(argument.prior, rows));
  Singles states(Shape{rows, kPhases, classes}), boundary(rows),
      probabilities(Shape{rows, classes});
  const FrameScores out{states.mutable_data(), boundary.mutable_data(),
                        probabilities.mutable_data()};
  {
    const WithoutGil released;
    fuse(fusion, outputs, threads, out);
  }
  return py::make_tuple(states, boundary, probabilities);
}

const Bindings kFusionBindings([](py::module_& module) { module.def("fuse", fuse_outputs); });

}  // namespace
}  // namespace adahmm
