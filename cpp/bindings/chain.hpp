// The chain argument: see `KernelChain` in python/adahmm/kernels.py.
#pragma once

#include "bindings/arguments.hpp"
#include "recursions/chain.hpp"

namespace adahmm {

class ChainArguments {
 public:
  // `emissions` is how many scores a frame has. `will_count` makes room for `counts`.
  ChainArguments(const py::tuple& argument, const Sequences& data, Index emissions,
                 bool will_count);

  Chain chain;
  Array counts;  // zeros, in the shape that the kind of transitions calls for

 private:
  void add_block(py::handle block, bool are_logs);
  void set_start(const Array& start, bool are_logs);
  void set_columns(py::handle columns, Index emissions);
  void set_moves(const py::tuple& matrices, const Sequences& data, bool are_logs, bool will_count);
  void set_logit(const py::tuple& logit, const Sequences& data, bool will_count);
  void make_counts(const Shape& shape);

  Indices known_;
};

}  // namespace adahmm
