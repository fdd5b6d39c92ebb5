// Bindings that make parameters, or draw from them.
#include "base/columns.hpp"
#include "bindings/arguments.hpp"
#include "drivers/sampling.hpp"
#include "emissions/gaps.hpp"
#include "emissions/update.hpp"
#include "starts/kmeans.hpp"
#include "starts/outliers.hpp"
#include "starts/spread.hpp"
#include "starts/state_clusters.hpp"

namespace adahmm {
namespace {

using PriorArgument = std::tuple<double, double, double>;
Prior view_prior(const PriorArgument& prior) {
  return {std::get<0>(prior), std::get<1>(prior), std::get<2>(prior)};
}

Eigen::Map<const Matrix> view_matrix(const Array& array, const char* name) {
  if (array.ndim() != 2 || array.size() == 0) refuse(name, " must be a matrix that is not empty");
  return {array.data(), array.shape(0), array.shape(1)};
}

Array update_distributions(const Array& old, const Array& counts, const PriorArgument& prior,
                           bool by_entry, double floor) {
  require_distributions(old, "probabilities");
  require_shape(counts, shape_of(old), "counts");
  Array updated(shape_of(old));
  const Index size = old.shape(old.ndim() - 1);
  for (Index at = 0; at < old.size(); at += size) {
    update_distribution(old.data() + at, counts.data() + at, size, view_prior(prior), by_entry,
                        floor, updated.mutable_data() + at);
  }
  return updated;
}

py::tuple update_gaussians(const py::tuple& emission, const Array& moments,
                           const PriorArgument& prior, bool move_means,
                           const std::optional<Array>& floor, ThreadArgument threads) {
  const MixtureArguments old(emission);
  const MomentLayout layout{old.view.features, has_matrices(old.view.form)};
  require_shape(moments, {old.view.count(), layout.size()}, "moments");
  const GaussianUpdate update(old.view, moments.data(), view_prior(prior), move_means);
  Array means = move_means ? Array(shape_of(old.means)) : old.means;
  if (move_means) update.means(means.mutable_data());
  if (!floor) return py::make_tuple(means, old.covariances);
  require_shape(*floor, {old.view.features}, "variance_floor");
  Array covariances(shape_of(old.covariances));
  double* out = covariances.mutable_data();
  {
    const WithoutGil released;
    update.covariances(floor->data(), view_threads(threads), out);
  }
  return py::make_tuple(means, covariances);
}

void check_gaussians(const py::tuple& emission) {
  const MixtureArguments parameters(emission);
  const Gaussians checked(parameters.view, {1, false});
}

Array filled_rows(const Array& rows, const py::tuple& emission, ThreadArgument thread_count) {
  const MixtureArguments parameters(emission);
  const Index frames = view_matrix(rows, "rows").rows();
  require_shape(rows, {frames, parameters.view.features}, "rows");
  Array filled(shape_of(rows));
  double* out = filled.mutable_data();
  {
    const WithoutGil released;
    const Threads threads = view_threads(thread_count);
    fill_gaps(Gaussians(parameters.view, threads), rows.data(), frames, threads, out);
  }
  return filled;
}

// Copies out some frames, by their positions among all frames.
Array gather(const py::tuple& sequences, const Indices& positions, const py::object& names) {
  const Sequences data = view_sequences(sequences);
  Array frames(Shape{positions.size(), data.width});
  double* to = frames.mutable_data();
  std::vector<std::string> labels;
  if (!names.is_none()) {
    for (const py::handle name : names) labels.push_back(py::repr(name));
  }
  const Columns columns(data, std::move(labels));
  std::vector<Span> spans;
  const Index* at = positions.data();
  for (const Index *const last = at + positions.size(), *end = at; at < last; at = end) {
    for (end = at + 1; end < last && *end - 1 == end[-1];) ++end;
    if (*at < 0 || end[-1] >= data.frames()) refuse("there is no frame ", *at < 0 ? *at : end[-1]);
    data.locate(*at, end[-1] + 1, spans);
    columns.require(
        spans, [](double value, Index) { return !(std::abs(value) >= 1e150); }, kMustBeFinite);
    for (const Span& span : spans) {
      data.visit(span, [&](const auto* values) {
        to = std::copy_n(values, span.frames() * data.width, to);
      });
    }
  }
  return frames;
}

py::tuple centres_and_spreads(const Array& frames) {
  const auto view = view_matrix(frames, "frames");
  Array centres(view.cols()), spreads(view.cols());
  for (Index d = 0; d < view.cols(); ++d) {
    std::tie(centres.mutable_data()[d], spreads.mutable_data()[d]) =
        centre_and_spread(view.data() + d, view.cols(), view.rows());
  }
  return py::make_tuple(centres, spreads);
}

Indices far_frames(const py::tuple& sequences, const Array& low, const Array& high,
                   ThreadArgument threads) {
  const Sequences data = view_sequences(sequences);
  require_shape(low, {data.width}, "low");
  require_shape(high, {data.width}, "high");
  std::vector<Index> found;
  {
    const WithoutGil released;
    found = find_far_frames(data, low.data(), high.data(), view_threads(threads));
  }
  return Indices(std::ssize(found), found.data());
}

Eigen::Map<const Matrix> view_points(const Array& points, const Array& weights, Index clusters) {
  const auto view = view_matrix(points, "points");
  require_shape(weights, {view.rows()}, "sample_weight");
  if (clusters < 1) refuse("n_clusters must be at least 1, not ", clusters);
  if (!(view.array().abs() < 1e100).all()) refuse("points must be finite");
  return view;
}

py::tuple kmeans(const Array& points, const Array& weights, Index clusters, std::uint64_t seed,
                 ThreadArgument threads) {
  const auto view = view_points(points, weights, clusters);
  KMeans model(view, weights.data(), clusters, view_threads(threads));
  {
    const WithoutGil released;
    model.fit(seed);
  }
  return py::make_tuple(Array(Shape{clusters, view.cols()}, model.centres.data()),
                        Indices(view.rows(), model.labels.data()));
}

py::tuple kmeans_within(const Array& points, const Array& weights, const Indices& states,
                        Index state_count, Index clusters, Index most, std::uint64_t seed,
                        ThreadArgument threads) {
  const auto view = view_points(points, weights, clusters);
  require_shape(states, {view.rows()}, "states");
  if (state_count < 1 || most < 1) refuse("there must be a state, and a point for it");
  StateClusters found(state_count, clusters, view.cols());
  {
    const WithoutGil released;
    found.fit(view, weights.data(), states.data(), most, seed, view_threads(threads));
  }
  return py::make_tuple(Array(Shape{state_count, clusters, view.cols()}, found.centres.data()),
                        Array(Shape{state_count, clusters}, found.shares.data()),
                        Array(view.cols(), found.residuals.data()));
}

Indices draw_rows(const Array& table, const std::optional<Indices>& rows, const Array& uniforms) {
  const auto view = view_matrix(table, "probabilities");
  require_distributions(table, "probabilities");
  const Index count = uniforms.size();
  if (rows) {
    require_shape(*rows, {count}, "rows");
    const auto is_outside = [&](Index row) { return row < 0 || row >= view.rows(); };
    if (std::any_of(rows->data(), rows->data() + count, is_outside))
      refuse("rows are out of range");
  } else {
    require_shape(table, {view.cols() + 1, view.cols()}, "transitions and start");
  }
  Indices drawn(count);
  Index* out = drawn.mutable_data();
  {
    const WithoutGil released;
    draw(view, rows ? rows->data() : nullptr, uniforms.data(), count, out);
  }
  return drawn;
}

}  // namespace

void bind_estimation(py::module_& module) {
  module.def("update_distributions", update_distributions);
  module.def("update_gaussians", update_gaussians);
  module.def("check_gaussians", check_gaussians);
  module.def("fill_gaps", filled_rows);
  module.def("gather", gather);
  module.def("centres_and_spreads", centres_and_spreads);
  module.def("far_frames", far_frames);
  module.def("kmeans", kmeans);
  module.def("kmeans_within", kmeans_within);
  module.def("draw", draw_rows);
}

}  // namespace adahmm
