// The binding that finds the offsets of recordings.
#include "frame_models/shifts.hpp"

#include "bindings/arguments.hpp"

namespace adahmm {
namespace {

// A row for each run of `sizes` frames.
Array fit_shifts(const Array& frames, const std::vector<Index>& sizes, const Array& weights,
                 const Array& means, const Array& variances, Index n_steps, Threads threads) {
  if (means.ndim() != 2 || means.size() == 0)
    refuse("means must have the shape (Gaussians, features)");
  const DiagonalMixture model{weights.data(), means.data(), variances.data(), means.shape(0),
                              means.shape(1)};
  std::vector<Index> firsts{0};
  for (const Index size : sizes) {
    if (size < 0 || size > frames.size()) refuse("sizes must count frames");
    firsts.push_back(firsts.back() + size);
  }
  require_shape(weights, {model.gaussians}, "weights");
  require_shape(variances, shape_of(means), "variances");
  require_shape(frames, {firsts.back(), model.features}, "frames");
  Array shifts(Shape{std::ssize(sizes), model.features});
  double* out = shifts.mutable_data();
  {
    const WithoutGil released;
    PerThread<ShiftFinder> finders(threads, [&] { return std::make_unique<ShiftFinder>(model); });
    const auto find = [&](Index n, int thread) {
      finders[thread].find(frames.data() + firsts[n] * model.features, sizes[n], n_steps,
                           out + n * model.features);
    };
    parallel_for(std::ssize(sizes), 0.5 * n_steps * frames.size() * model.gaussians, threads, find);
  }
  return shifts;
}

const Bindings kShiftsBindings([](py::module_& module) { module.def("fit_shifts", fit_shifts); });

}  // namespace
}  // namespace adahmm
