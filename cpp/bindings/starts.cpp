// Bindings that look at a sample of the frames, to find where EM should start.
#include "base/columns.hpp"
#include "bindings/arguments.hpp"
#include "starts/cluster_widths.hpp"
#include "starts/kmeans.hpp"
#include "starts/outliers.hpp"
#include "starts/spread.hpp"
#include "starts/state_clusters.hpp"

namespace adahmm {
namespace {

// Copies out some frames, by their positions among all frames.
Array gather(const SequencesArgument& sequences, const Indices& positions,
             const py::object& names) {
  const Sequences data = sequences.view();
  Array frames(Shape{positions.size(), data.width});
  double* to = frames.mutable_data();
  std::vector<std::string> labels;
  if (!names.is_none()) {
    for (const py::handle name : names) labels.push_back(py::repr(name));
  }
  const Columns columns(data, std::move(labels));
  const auto is_valid = [](double value, Index = 0) { return !(std::abs(value) >= 1e150); };
  std::vector<Span> spans;
  const Index* at = positions.data();
  for (const Index *const last = at + positions.size(), *end = at; at < last; at = end) {
    for (end = at + 1; end < last && *end - 1 == end[-1];) ++end;
    if (*at < 0 || end[-1] >= data.frames()) refuse("there is no frame ", *at < 0 ? *at : end[-1]);
    data.locate(*at, end[-1] + 1, spans);
    double* const from = std::exchange(to, copy_rows(data, spans, to));
    // Counting is far quicker than seeking.
    if (std::count_if(from, to, is_valid) < to - from) {
      columns.require(spans, is_valid, kMustBeFinite);
    }
  }
  return frames;
}

py::tuple centres_and_spreads(const Array& frames) {
  const auto view = view_matrix(frames, "frames");
  Array centres(view.cols()), spreads(view.cols());
  Buffer<double> spare;
  spare.reserve(2 * view.rows());
  for (Index d = 0; d < view.cols(); ++d) {
    std::tie(centres.mutable_data()[d], spreads.mutable_data()[d]) =
        centre_and_spread(view.data() + d, view.cols(), view.rows(), spare.data());
  }
  return py::make_tuple(centres, spreads);
}

Indices far_frames(const SequencesArgument& sequences, const Array& low, const Array& high,
                   Threads threads) {
  const Sequences data = sequences.view();
  require_shape(low, {data.width}, "low");
  require_shape(high, {data.width}, "high");
  std::vector<Index> found;
  {
    const WithoutGil released;
    found = find_far_frames(data, low.data(), high.data(), threads);
  }
  return Indices(std::ssize(found), found.data());
}

Eigen::Map<const Matrix> view_points(const Array& points, const Array& weights, Index clusters) {
  const auto view = view_matrix(points, "points");
  require_shape(weights, {view.rows()}, "sample_weight");
  if (clusters < 1) refuse("n_clusters must be at least 1, not ", clusters);
  if (!are_within(points, 1e100)) refuse("points must be finite");
  return view;
}

py::tuple kmeans(const Array& points, const Array& weights, Index clusters, std::uint64_t seed,
                 Threads threads) {
  const auto view = view_points(points, weights, clusters);
  KMeans model(view, weights.data(), clusters, threads);
  {
    const WithoutGil released;
    model.fit(seed);
  }
  return py::make_tuple(Array(Shape{clusters, view.cols()}, model.centres.data()),
                        Indices(view.rows(), model.labels.data()));
}

py::tuple kmeans_within(const Array& points, const Array& weights, const Indices& states,
                        Index state_count, Index clusters, Index most, std::uint64_t seed,
                        Threads threads) {
  const auto view = view_points(points, weights, clusters);
  require_shape(states, {view.rows()}, "states");
  if (state_count < 1 || most < 1) refuse("there must be a state, and a point for it");
  require_below(states, state_count, "states");
  StateClusters found(state_count, clusters, view.cols());
  {
    const WithoutGil released;
    found.fit(view, weights.data(), states.data(), most, seed, threads);
  }
  return py::make_tuple(Array(Shape{state_count, clusters, view.cols()}, found.centres.data()),
                        Array(Shape{state_count, clusters}, found.shares.data()),
                        Array(view.cols(), found.residuals.data()));
}

// The frames that have a successor in their sequence.
std::vector<Index> followed_frames(const Indices& lengths, Index frames) {
  std::vector<Index> followed(frames);
  auto end = followed.begin();
  Index first = 0;
  for (const Index length : std::span(lengths.data(), lengths.size())) {
    if (length < 1 || length > frames - first) refuse("lengths do not match the frames");
    std::iota(end, end + length - 1, first);
    end += length - 1, first += length;
  }
  followed.erase(end, followed.end());
  return followed;
}

Array pair_counts(const Indices& labels, const Indices& lengths, Index size) {
  const Index* label = labels.data();
  require_below(labels, size, "labels");
  std::vector<Index> counts(size * size);
  for (const Index t : followed_frames(lengths, labels.size())) {
    ++counts[label[t] * size + label[t + 1]];
  }
  Array pairs(Shape{size, size});
  std::ranges::copy(counts, pairs.mutable_data());
  return pairs;
}

py::list distinct_widths(const Array& points, const std::optional<Indices>& lengths) {
  const auto view = view_matrix(points, "points");
  if (!are_within(points, kInfinity)) refuse("points must be finite");
  const auto followed = lengths ? followed_frames(*lengths, view.rows()) : std::vector<Index>();
  py::list widths;
  for (const auto& one : cluster_widths(view, followed)) {
    widths.append(Array(one.size(), one.data()));
  }
  return widths;
}

// In place. `limit` is one number, or one for each feature.
void standardise_frames(Writable& frames, const Array& centre, const Array& scale,
                        const Array& limit, double missing) {
  const Index width = frames.ndim() > 0 ? frames.shape(frames.ndim() - 1) : 1;
  require_shape(centre, {width}, "centre");
  require_shape(scale, {width}, "scale");
  if (limit.size() != 1) require_shape(limit, {width}, "limit");
  const std::span values(frames.mutable_data(), frames.size());
  const auto view = [](const Array& array) { return std::span(array.data(), array.size()); };
  const WithoutGil released;
  standardise(values, view(centre), view(scale), view(limit), missing);
}

}  // namespace

const Bindings kStartsBindings([](py::module_& module) {
  module.def("gather", gather);
  module.def("centres_and_spreads", centres_and_spreads);
  module.def("standardise", standardise_frames);
  module.def("far_frames", far_frames);
  module.def("cluster_widths", distinct_widths);
  module.def("kmeans", kmeans);
  module.def("kmeans_within", kmeans_within);
  module.def("pair_counts", pair_counts);
});

}  // namespace adahmm
