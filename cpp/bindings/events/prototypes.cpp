// The binding of the frame model that has one typical frame for each class.
#include "frame_models/prototypes.hpp"

#include "bindings/events/stretches.hpp"

namespace adahmm {
namespace {

// Python's `Prototypes`.
struct PrototypesArgument : Struct {
  ADAHMM_FIELD(ScalingArgument, scaling);
  ADAHMM_FIELD(Singles, means);
  ADAHMM_FIELD(Singles, radii);
  ADAHMM_FIELD(Singles, precisions);

  Prototypes view() const {
    if (means.ndim() != 2 || means.size() == 0)
      refuse("means must have the shape (classes, features)");
    const Index classes = means.shape(0), features = scaling.width();
    require_shape(means, {classes, features}, "means");
    require_shape(radii, {classes, features}, "radii");
    require_shape(precisions, {features}, "precisions");
    return {scaling.centre.data(),
            scaling.scale.data(),
            means.data(),
            radii.data(),
            precisions.data(),
            classes,
            features};
  }
};

py::tuple distances(const std::vector<StretchArgument>& given, const PrototypesArgument& prototypes,
                    Threads threads) {
  const Prototypes model = prototypes.view();
  const CheckedStretches stretches(given, model.features);
  const Index rows = stretches.rows;
  Singles log_likelihoods(Shape{model.classes, rows}), novelty(rows), observed(rows);
  const Distances out{rows, log_likelihoods.mutable_data(), novelty.mutable_data(),
                      observed.mutable_data()};
  {
    const WithoutGil released;
    score_prototypes(model, stretches.views, threads, out);
  }
  return py::make_tuple(log_likelihoods, novelty, observed);
}

const Bindings kPrototypesBindings([](py::module_& module) {
  module.def("score_prototypes", distances);
});

}  // namespace
}  // namespace adahmm
