// Bindings that grow trees, and that apply them to given rows.
#include "bindings/events/trees.hpp"

#include "bindings/events/stretches.hpp"
#include "frame_models/tree_growing.hpp"

namespace adahmm {
namespace {

Singles forest_votes(const Singles& rows, const TreesArgument& trees, Threads threads) {
  if (rows.ndim() != 2) refuse("rows must have the shape (frames, columns)");
  const Index count = rows.shape(0), width = rows.shape(1);
  const Forest forest = trees.view(width);
  Singles shares(Shape{forest.classes, count});
  float* out = shares.mutable_data();
  {
    const WithoutGil released;
    const auto vote = [&](Index block, int) {
      const Index first = block * kFrames, size = std::min(kFrames, count - first);
      Buffer<float> columns(width * kFrames, 0.0f), votes(forest.classes * kFrames, 0.0f);
      transpose(rows.data() + first * width, width, size, width, columns.data(), kFrames);
      ForestEvaluator().vote(forest, columns.data(), size, votes.data());
      for (Index k = 0; k < forest.classes; ++k) {
        std::copy_n(&votes[k * kFrames], size, out + k * count + first);
      }
    };
    parallel_for(divide_up(count, kFrames), 20.0 * count * forest.roots.size(), threads, vote);
  }
  return shares;
}

// Python's `TreeTraining`.
struct TreeTrainingArgument : Struct {
  ADAHMM_FIELD(Singles, columns);
  ADAHMM_FIELD(Indices, labels);
  ADAHMM_FIELD(Singles, weights);
  ADAHMM_FIELD(std::vector<Indices>, subsets);
  ADAHMM_FIELD(Indices, offered);
  ADAHMM_FIELD(Index, n_trees);
  ADAHMM_FIELD(double, least_weight);
  ADAHMM_FIELD(Index, n_panels);
  ADAHMM_FIELD(std::uint64_t, seed);

  Examples view() const {
    if (columns.ndim() != 2) refuse("columns must have the shape (columns, rows)");
    const Index count = columns.shape(1);
    require_shape(labels, {count}, "labels");
    require_shape(weights, {count}, "weights");
    bool is_sound = std::min<Index>({n_trees, n_panels, offered.size()}) > 0 &&
                    is_within(offered, columns.shape(0)) && is_within(labels, INT32_MAX);
    for (const Indices& rows : subsets) is_sound &= rows.size() > 0 && is_within(rows, count);
    if (!is_sound || count == 0) refuse("trees need rows, columns and labels that exist");
    return {.columns = columns.data(),
            .count = count,
            .labels = labels.data(),
            .n_labels = *std::max_element(labels.data(), labels.data() + count) + 1,
            .weights = weights.data(),
            .offered = {offered.data(), std::size_t(offered.size())},
            .least_weight = least_weight,
            .panels = n_panels};
  }
};

// The nodes and the roots of a forest for each subset of the rows.
py::list grow_trees(const TreeTrainingArgument& training, Threads threads) {
  const Examples examples = training.view();
  const Index n_trees = training.n_trees;
  std::vector<std::vector<Node>> trees(training.subsets.size() * n_trees);
  {
    const WithoutGil released;
    PerThread<TreeGrower> growers(threads, [&] { return std::make_unique<TreeGrower>(examples); });
    const auto grow = [&](Index tree, int thread) {
      const Indices& rows = training.subsets[tree / n_trees];
      trees[tree] = growers[thread].grow({rows.data(), std::size_t(rows.size())},
                                         Random(training.seed, tree));
    };
    parallel_for(std::ssize(trees), 200.0 * examples.count * trees.size(), threads, grow);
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

const Bindings kTreesBindings([](py::module_& module) {
  module.def("forest_votes", forest_votes);
  module.def("grow_trees", grow_trees);
});

}  // namespace
}  // namespace adahmm
