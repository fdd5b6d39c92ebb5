// Bindings for event recognition.
#include "bindings/arguments.hpp"
#include "events/forest.hpp"
#include "events/segments.hpp"

namespace adahmm {
namespace {

template <class T>
using ArrayOf = py::array_t<T, py::array::c_style | py::array::forcecast>;

py::object segments(const Array& gains, const Array& start, const Array& switches, const Array& end,
                    const Indices& shortest, const Indices& shortest_first, bool open_end) {
  if (gains.ndim() != 2 || gains.size() == 0) refuse("gains must have the shape (frames, classes)");
  const Index frames = gains.shape(0), classes = gains.shape(1);
  require_shape(start, {classes}, "start");
  require_shape(switches, {classes, classes}, "switches");
  require_shape(end, {classes}, "end");
  for (const Indices* lengths : {&shortest, &shortest_first}) {
    require_shape(*lengths, {classes}, "min_duration");
    const Index least = *std::min_element(lengths->data(), lengths->data() + classes);
    if (least < 1) refuse("min_duration must be at least 1, got ", least);
  }
  const SegmentRules rules{classes,         start.data(),          switches.data(), end.data(),
                           shortest.data(), shortest_first.data(), open_end};
  Indices path(frames);
  bool is_found = false;
  {
    Index* labels = path.mutable_data();
    const WithoutGil released;
    parallel_for(1, 0, {1, false}, [&](Index, int) {
      is_found = best_segments(gains.data(), frames, rules, labels);
    });
  }
  return is_found ? py::object(path) : py::none();
}

Array forest_votes(const ArrayOf<float>& rows, const ArrayOf<std::int32_t>& nodes,
                   const ArrayOf<float>& thresholds, const Indices& roots, Index classes,
                   ThreadArgument threads) {
  if (rows.ndim() != 2) refuse("rows must have the shape (frames, features)");
  if (roots.size() == 0 || classes < 1) refuse("a forest needs a tree and a class");
  require_shape(nodes, {thresholds.size(), 3}, "nodes");
  const Forest forest{reinterpret_cast<const Forest::Node*>(nodes.data()),
                      thresholds.data(),
                      roots.data(),
                      thresholds.size(),
                      roots.size(),
                      classes};
  forest.check(rows.shape(1));
  Array shares(Shape{rows.shape(0), classes});
  {
    double* out = shares.mutable_data();
    const WithoutGil released;
    count_votes(forest, rows.data(), rows.shape(0), rows.shape(1), view_threads(threads), out);
  }
  return shares;
}

}  // namespace

void bind_events(py::module_& module) {
  module.def("best_segments", segments);
  module.def("forest_votes", forest_votes);
}

}  // namespace adahmm
