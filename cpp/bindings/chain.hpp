// The kernels' chain argument, as a Chain.
#pragma once

#include "bindings/arguments.hpp"
#include "recursions/chain.hpp"

namespace adahmm {

// These three are Python's `Logit`, `CompressedRows` and `KernelChain`, which explain the fields.
struct LogitArgument : Struct {
  ADAHMM_FIELD(SequencesArgument, data);
  ADAHMM_FIELD(std::vector<Index>, places);
  ADAHMM_FIELD(std::vector<std::string>, labels);
  ADAHMM_FIELD(Array, centres);
  ADAHMM_FIELD(Array, coefficients);
};

struct CompressedRowsArgument : Struct {
  ADAHMM_FIELD(Array, data);
  ADAHMM_FIELD(Indices, indices);
  ADAHMM_FIELD(Indices, indptr);
};

struct ChainArgument : Struct {
  ADAHMM_FIELD(Array, start);
  ADAHMM_FIELD(py::list, blocks);
  ADAHMM_FIELD(bool, are_logs);
  ADAHMM_FIELD(std::optional<Indices>, columns);
  ADAHMM_FIELD(std::optional<Indices>, known);
  ADAHMM_FIELD(std::optional<SequencesArgument>, matrices);
  ADAHMM_FIELD(std::optional<LogitArgument>, logit);
};

// It refers to its argument, which must outlive it.
class CheckedChain {
 public:
  // `emissions` is how many scores a frame has. `will_count` makes room for `counts`.
  CheckedChain(const ChainArgument& argument, const Sequences& data, Index emissions,
               bool will_count);

  Chain chain;
  Array counts;  // zeros, in the shape that the kind of transitions calls for

 private:
  void add_block(py::handle block, bool are_logs);
  void set_start(const Array& start, bool are_logs);
  void set_columns(const std::optional<Indices>& columns, Index emissions);
  void set_moves(const SequencesArgument& matrices, const Sequences& data, bool are_logs,
                 bool will_count);
  void set_logit(const LogitArgument& logit, const Sequences& data, bool will_count);
  void make_counts(const Shape& shape);
};

}  // namespace adahmm
