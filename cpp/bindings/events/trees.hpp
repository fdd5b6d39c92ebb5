// Python's `Trees`.
#pragma once

#include "bindings/arguments.hpp"
#include "frame_models/trees.hpp"

namespace adahmm {

using NodeTable = ArrayOf<std::int32_t>;  // (nodes, 3), with the threshold's bits last

struct TreesArgument : Struct {
  ADAHMM_FIELD(NodeTable, nodes);
  ADAHMM_FIELD(Indices, roots);
  ADAHMM_FIELD(Index, n_classes);

  Forest view(Index columns) const {
    require_shape(nodes, {nodes.size() / 3, 3}, "nodes");
    const Forest forest{
        {reinterpret_cast<const Node*>(nodes.data()), std::size_t(nodes.size() / 3)},
        {roots.data(), std::size_t(roots.size())},
        n_classes};
    forest.check(columns);
    return forest;
  }
};

}  // namespace adahmm
