// Bindings that summarise the windows around frames, and that classify those.
#include "bindings/events/stretches.hpp"
#include "bindings/events/trees.hpp"
#include "frame_models/window_classifiers.hpp"

namespace adahmm {
namespace {

using Contrast = std::array<Index, 4>;
using NamedWindow = std::pair<std::string, Index>;

// Python's `Windows`.
struct WindowsArgument : Struct {
  ADAHMM_FIELD(ScalingArgument, scaling);
  ADAHMM_FIELD(double, linear_range);
  ADAHMM_FIELD(std::vector<Index>, features);
  ADAHMM_FIELD(std::vector<Contrast>, contrasts);
  ADAHMM_FIELD(std::vector<NamedWindow>, summaries);
  ADAHMM_FIELD(double, slope_gain);
  ADAHMM_FIELD(double, least_variance);

  Windows view() const {
    constexpr Index kLongest = 1 << 21;  // counts of frames are exact in float
    constexpr std::string_view kKinds[] = {"mean", "spread", "slope", "step", "change"};
    Windows spec{features,
                 scaling.centre.data(),
                 scaling.scale.data(),
                 scaling.limit.data(),
                 linear_range,
                 slope_gain,
                 least_variance,
                 {},
                 {}};
    const Index width = scaling.width();
    bool is_sound = !features.empty() && !summaries.empty();
    for (const Index d : features) is_sound &= d >= 0 && d < width;
    for (const auto& [first, second, lag, sign] : contrasts) {
      is_sound &= std::min({first, second, lag}) >= 0 && lag < kLongest &&
                  std::max(first, second) < std::ssize(features);
      spec.contrasts.push_back({first, second, lag, sign});
    }
    for (const auto& [name, half] : summaries) {
      const auto kind = std::ranges::find(kKinds, std::string_view(name));
      is_sound &= kind != std::end(kKinds) && half >= 0 && half < kLongest;
      spec.windows.push_back({Summary(kind - kKinds), half});
    }
    if (!is_sound) refuse("the windows are damaged");
    return spec;
  }
};

// Python's `LinearModel`.
struct LinearArgument : Struct {
  ADAHMM_FIELD(Singles, weights);
  ADAHMM_FIELD(Singles, absent);
  ADAHMM_FIELD(Singles, bias);

  LinearModel view(Index columns) const {
    require_shape(weights, {bias.size(), columns}, "weights");
    require_shape(absent, shape_of(weights), "absent");
    return {weights.data(), absent.data(), bias.data(), bias.size()};
  }
};

Singles window_columns(const std::vector<StretchArgument>& given, const WindowsArgument& windows,
                       Threads threads) {
  const Windows spec = windows.view();
  const CheckedStretches stretches(given, windows.scaling.width());
  Singles columns(Shape{spec.columns(), stretches.rows});
  float* out = columns.mutable_data();
  {
    const WithoutGil released;
    const auto write = [&](const RunningSums& sums, const Index* frames, Index count, Index row,
                           int) { sums.summarise(frames, count, out + row, stretches.rows); };
    for_each_block(spec, stretches.views, 0, threads, write);
  }
  return columns;
}

// A (classes, frames) array of votes for each forest, and last the linear model's outputs.
std::vector<Singles> classify(const std::vector<StretchArgument>& given,
                              const WindowsArgument& windows,
                              const std::vector<TreesArgument>& trees, const LinearArgument& linear,
                              Threads threads) {
  const Windows spec = windows.view();
  const CheckedStretches stretches(given, windows.scaling.width());
  const LinearModel model = linear.view(spec.columns());
  std::vector<Forest> forests;
  std::vector<Index> ends{0};
  for (const TreesArgument& forest : trees) {
    ends.push_back(ends.back() + forests.emplace_back(forest.view(spec.columns())).classes);
  }
  ends.push_back(ends.back() + model.outputs);
  // Parts of one array: glibc keeps freed pages up to twice the largest block that it has seen.
  Singles all(Shape{ends.back(), stretches.rows});
  std::vector<Singles> results;
  std::vector<float*> out;
  for (std::size_t n = 1; n < ends.size(); ++n) {
    out.push_back(results.emplace_back(all[py::slice(ends[n - 1], ends[n], 1)]).mutable_data());
  }
  {
    const WithoutGil released;
    classify_windows(spec, stretches.views, forests, model, stretches.rows, threads, out);
  }
  return results;
}

const Bindings kWindowsBindings([](py::module_& module) {
  module.def("window_columns", window_columns);
  module.def("classify_windows", classify);
});

}  // namespace
}  // namespace adahmm
