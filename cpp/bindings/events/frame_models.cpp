// Bindings that turn recordings into the recogniser's frame scores, and that grow its trees.
#include "bindings/arguments.hpp"
#include "events/growing.hpp"
#include "events/pooling.hpp"
#include "events/readout.hpp"
#include "events/shifts.hpp"

namespace adahmm {
namespace {

using NodeTable = ArrayOf<std::int32_t>;  // (nodes, 3), with the threshold's bits last
using ForestArgument = std::tuple<NodeTable, Indices, Index>;
// (recording, frames, offset)
using StretchArgument = std::tuple<py::array, Indices, Array>;
// (features, centre, scale, limit, linear range, slope gain, least variance, contrasts, windows)
using WindowsArgument =
    std::tuple<std::vector<Index>, Array, Array, Array, double, double, double,
               std::vector<std::array<Index, 4>>, std::vector<std::array<Index, 2>>>;

constexpr Index kLongestWindow = 1 << 21;  // counts of frames are exact in float

bool is_within(const Indices& values, Index end) {
  return std::all_of(values.data(), values.data() + values.size(),
                     [end](Index value) { return value >= 0 && value < end; });
}

Windows view_windows(const WindowsArgument& argument) {
  const auto& [features, centre, scale, limit, range, gain, least, contrasts, windows] = argument;
  require_shape(scale, {centre.size()}, "scale");
  require_shape(limit, {centre.size()}, "limits");
  Windows spec{features, centre.data(), scale.data(), limit.data(), range, gain, least, {}, {}};
  bool is_sound = !features.empty() && !windows.empty();
  for (const Index d : features) is_sound &= d >= 0 && d < centre.size();
  for (const auto& [first, second, lag, sign] : contrasts) {
    is_sound &= std::min({first, second, lag}) >= 0 && lag < kLongestWindow &&
                std::max(first, second) < std::ssize(features);
    spec.contrasts.push_back({first, second, lag, sign});
  }
  for (const auto& [kind, half] : windows) {
    is_sound &=
        std::min(kind, half) >= 0 && kind <= Index(Summary::kChange) && half < kLongestWindow;
    spec.windows.push_back({Summary(kind), half});
  }
  if (!is_sound) refuse("the windows are damaged");
  return spec;
}

// Also returns the number of wanted frames.
std::pair<std::vector<Stretch>, Index> view_stretches(const std::vector<StretchArgument>& given,
                                                      Index width) {
  std::vector<Stretch> stretches;
  Index rows = 0;
  for (const auto& [recording, frames, offset] : given) {
    const bool is_float32 = py::isinstance<py::array_t<float, py::array::c_style>>(recording);
    if (!is_float32 && !py::isinstance<py::array_t<double, py::array::c_style>>(recording)) {
      refuse("a recording must be a contiguous array of floats");
    }
    require_shape(recording, {recording.ndim() ? recording.shape(0) : 0, width}, "a recording");
    require_shape(offset, {width}, "offset");
    const Index *first = frames.data(), *last = first + frames.size();
    if (!is_within(frames, recording.shape(0)) ||
        std::adjacent_find(first, last, std::greater_equal()) != last) {
      refuse("frames must ascend, and lie within their recording");
    }
    stretches.push_back({recording.data(), is_float32, recording.shape(0), width, first,
                         frames.size(), offset.data()});
    rows += frames.size();
  }
  return {stretches, rows};
}

Forest view_forest(const ForestArgument& argument, Index columns) {
  const auto& [nodes, roots, classes] = argument;
  require_shape(nodes, {nodes.size() / 3, 3}, "nodes");
  const Forest forest{{reinterpret_cast<const Node*>(nodes.data()), std::size_t(nodes.size() / 3)},
                      {roots.data(), std::size_t(roots.size())},
                      classes};
  forest.check(columns);
  return forest;
}

Singles window_columns(const std::vector<StretchArgument>& given, const WindowsArgument& windows,
                       Threads threads) {
  const Windows spec = view_windows(windows);
  const auto [stretches, rows] = view_stretches(given, std::get<1>(windows).size());
  Singles columns(Shape{spec.columns(), rows});
  float* out = columns.mutable_data();
  {
    const WithoutGil released;
    const auto write = [out, step = rows](const RunningSums& sums, const Index* frames, Index count,
                                          Index row,
                                          int) { sums.summarise(frames, count, out + row, step); };
    for_each_block(spec, stretches, 0, threads, write);
  }
  return columns;
}

Singles window_readout(const std::vector<StretchArgument>& given, const WindowsArgument& windows,
                       const std::vector<ForestArgument>& trees, const Singles& weights,
                       const Singles& absent, const Singles& bias, Threads threads) {
  const Windows spec = view_windows(windows);
  const auto [stretches, rows] = view_stretches(given, std::get<1>(windows).size());
  require_shape(weights, {bias.size(), spec.columns()}, "weights");
  require_shape(absent, shape_of(weights), "absent");
  std::vector<Forest> forests;
  Index outputs = bias.size();
  for (const ForestArgument& forest : trees) {
    outputs += forests.emplace_back(view_forest(forest, spec.columns())).classes;
  }
  Singles result(Shape{outputs, rows});
  float* out = result.mutable_data();
  {
    const WithoutGil released;
    read_out(spec, stretches, forests, {weights.data(), absent.data(), bias.data(), bias.size()},
             rows, threads, out);
  }
  return result;
}

Singles closeness(const std::vector<StretchArgument>& given, const Array& centre,
                  const Array& scale, const Singles& means, const Singles& reaches,
                  const Singles& precisions, Threads threads) {
  const Index features = centre.size();
  if (means.ndim() != 2 || means.size() == 0)
    refuse("means must have the shape (classes, features)");
  const Index classes = means.shape(0);
  require_shape(means, {classes, features}, "means");
  require_shape(reaches, {classes, features}, "reaches");
  require_shape(scale, {features}, "scale");
  require_shape(precisions, {features}, "precisions");
  const auto [stretches, rows] = view_stretches(given, features);
  Singles result(Shape{classes + 2, rows});
  float* out = result.mutable_data();
  {
    const WithoutGil released;
    const Prototypes model{centre.data(),     scale.data(), means.data(), reaches.data(),
                           precisions.data(), classes,      features};
    compare(model, stretches, rows, threads, out);
  }
  return result;
}

// Each opinion is (columns, temper, prior, weight). `numbers` are those of `Pooling`, in order.
Singles pool_opinions(const std::vector<std::tuple<Singles, double, Singles, double>>& given,
                      const Singles& boundary, const Singles& near, const Singles& phase_shares,
                      const Singles& class_weights, const Singles& fallback,
                      const std::array<double, 9>& numbers, Threads threads) {
  const Index classes = fallback.size(), rows = boundary.size();
  require_shape(near, {classes + 2, rows}, "closeness");
  require_shape(phase_shares, {classes, kPhases}, "phase_shares");
  require_shape(class_weights, {classes}, "class_weights");
  std::vector<Opinion> opinions;
  for (const auto& [columns, temper, prior, weight] : given) {
    require_shape(columns, {classes * kPhases, rows}, "an opinion");
    require_shape(prior, {classes, kPhases}, "a prior");
    opinions.push_back({columns.data(), temper, prior.data(), weight});
  }
  const auto spec = std::apply(
      [&](auto... number) {
        return Pooling{classes, phase_shares.data(), class_weights.data(), fallback.data(),
                       number...};
      },
      numbers);
  Singles scores(Shape{rows, (kPhases + 1) * classes + 1});
  float* out = scores.mutable_data();
  {
    const WithoutGil released;
    pool(spec, opinions, boundary.data(), near.data(), rows, threads, out);
  }
  return scores;
}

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

Singles forest_votes(const Singles& rows, const ForestArgument& trees, Threads threads) {
  if (rows.ndim() != 2) refuse("rows must have the shape (frames, columns)");
  const Index count = rows.shape(0), width = rows.shape(1);
  const Forest forest = view_forest(trees, width);
  Singles shares(Shape{forest.classes, count});
  float* out = shares.mutable_data();
  {
    const WithoutGil released;
    const auto vote = [&](Index block, int) {
      const Index first = block * kFrames, size = std::min(kFrames, count - first);
      Buffer<float> columns(width * kFrames, 0.0f), votes(forest.classes * kFrames, 0.0f);
      transpose(rows.data() + first * width, width, size, width, columns.data(), kFrames);
      Ballot().hold(forest, columns.data(), size, votes.data());
      for (Index k = 0; k < forest.classes; ++k) {
        std::copy_n(&votes[k * kFrames], size, out + k * count + first);
      }
    };
    parallel_for(divide_up(count, kFrames), 20.0 * count * forest.roots.size(), threads, vote);
  }
  return shares;
}

// Grows `n_trees` on each subset of the rows, and returns (nodes, roots) for each subset.
py::list grow_trees(const Singles& columns, const Indices& labels, const Singles& weights,
                    const std::vector<Indices>& subsets, const Indices& offered, Index n_trees,
                    double least_weight, Index panels, std::uint64_t seed, Threads threads) {
  if (columns.ndim() != 2) refuse("columns must have the shape (columns, rows)");
  const Index count = columns.shape(1);
  require_shape(labels, {count}, "labels");
  require_shape(weights, {count}, "weights");
  bool is_sound = std::min<Index>({n_trees, panels, offered.size()}) > 0 &&
                  is_within(offered, columns.shape(0)) && is_within(labels, INT32_MAX);
  for (const Indices& rows : subsets) is_sound &= rows.size() > 0 && is_within(rows, count);
  if (!is_sound || count == 0) refuse("trees need rows, columns and labels that exist");
  const Examples examples{
      columns.data(), count,
      labels.data(),  *std::max_element(labels.data(), labels.data() + count) + 1,
      weights.data(), {offered.data(), std::size_t(offered.size())},
      least_weight,   panels};
  std::vector<std::vector<Node>> trees(subsets.size() * n_trees);
  {
    const WithoutGil released;
    PerThread<TreeGrower> growers(threads, [&] { return std::make_unique<TreeGrower>(examples); });
    const auto grow = [&](Index tree, int thread) {
      const Indices& rows = subsets[tree / n_trees];
      trees[tree] =
          growers[thread].grow({rows.data(), std::size_t(rows.size())}, Random(seed, tree));
    };
    parallel_for(std::ssize(trees), 200.0 * count * trees.size(), threads, grow);
  }
  py::list forests;
  for (auto tree = trees.begin(); tree != trees.end();) {
    std::vector<Node> nodes;
    Indices roots(n_trees);
    for (Index n = 0; n < n_trees; ++n, ++tree) {
      const auto root = std::int32_t(roots.mutable_data()[n] = std::ssize(nodes));
      for (Node node : *tree) node.child += node.child < 0 ? 0 : root, nodes.push_back(node);
    }
    const NodeTable table(Shape{std::ssize(nodes), 3},
                          reinterpret_cast<const std::int32_t*>(nodes.data()));
    forests.append(py::make_tuple(table, roots));
  }
  return forests;
}

}  // namespace

const Bindings kEventScoresBindings([](py::module_& module) {
  module.def("window_columns", window_columns);
  module.def("window_readout", window_readout);
  module.def("closeness", closeness);
  module.def("pool_opinions", pool_opinions);
  module.def("fit_shifts", fit_shifts);
  module.def("forest_votes", forest_votes);
  module.def("grow_trees", grow_trees);
});

}  // namespace adahmm
