#include "bindings/chain.hpp"

#include "recursions/moves.hpp"

namespace adahmm {
namespace {

double as_log(double value, bool is_log, const char* name) {
  if (!is_log) return value > 0 ? std::log(value) : -kInfinity;
  if (!(value < 1e200)) refuse(name, " must hold logarithms that are finite or minus infinity");
  return value;
}

Sequences view_alongside(const SequencesArgument& argument, const Sequences& data) {
  Sequences view = argument.view();
  if (view.offsets != data.offsets) refuse(view.name, " must have the lengths of ", data.name);
  return view;
}

}  // namespace

CheckedChain::CheckedChain(const ChainArgument& argument, const Sequences& data, Index emissions,
                           bool will_count) {
  const py::list& blocks = argument.blocks;
  for (const py::handle block : blocks) add_block(block, argument.are_logs);
  if (chain.states == 0) refuse("there must be at least one model");
  set_start(argument.start, argument.are_logs);
  set_columns(argument.columns, emissions);
  if (argument.known) {
    require_shape(*argument.known, {data.frames()}, "y");
    chain.known = argument.known->data();
  }
  const bool varies = argument.matrices || argument.logit;
  const bool is_dense = !py::isinstance<py::tuple>(blocks[0]);
  if (varies && !(is_dense && blocks.size() == 1)) refuse("only one dense chain can vary in time");
  if (argument.matrices) {
    set_moves(*argument.matrices, data, argument.are_logs, will_count);
  } else if (argument.logit) {
    set_logit(*argument.logit, data, will_count);
  } else if (will_count) {
    make_counts(is_dense && blocks.size() == 1 ? Shape{chain.states, chain.states}
                                               : Shape{chain.slots});
  }
}

// A dense matrix, or compressed rows.
void CheckedChain::add_block(py::handle block, bool are_logs) {
  const bool is_sparse = py::isinstance<py::tuple>(block);
  const auto rows = is_sparse ? std::optional(block.cast<CompressedRowsArgument>()) : std::nullopt;
  const Array values = rows ? rows->data : block.cast<Array>();
  const Index *targets = nullptr, *firsts = nullptr;
  Index size = values.ndim() > 0 ? std::max<Index>(values.shape(0), 1) : 1;
  if (rows) {
    require_shape(rows->indices, {values.size()}, "transmat's indices");
    targets = rows->indices.data(), firsts = rows->indptr.data(), size = rows->indptr.size() - 1;
    if (size < 1 || firsts[0] != 0 || firsts[size] != values.size() ||
        !std::is_sorted(firsts, firsts + size + 1)) {
      refuse("transmat is not a valid sparse matrix");
    }
  } else {
    require_shape(values, {size, size}, "transmat");
  }
  for (Index i = 0, n = 0; i < size; ++i) {
    const Index end = is_sparse ? firsts[i + 1] : n + size;
    if (!are_logs) require_distribution(values.data() + n, end - n, "transmat", i);
    for (; n < end; ++n) {
      const Index j = is_sparse ? targets[n] : n - i * size;
      if (j < 0 || j >= size) refuse("transmat has ", size, " rows, but an entry in column ", j);
      if (const double log = as_log(values.data()[n], are_logs, "transmat"); log > -kInfinity) {
        chain.edges.push_back({chain.states + i, chain.states + j, chain.slots + n, log});
      }
    }
  }
  chain.blocks.push_back(size);
  chain.states += size;
  chain.slots += values.size();
}

void CheckedChain::set_start(const Array& start, bool are_logs) {
  require_shape(start, {chain.states}, "startprob");
  const double* first = start.data();
  for (const Index size : chain.blocks) {
    if (!are_logs) require_distribution(first, size, "startprob", 0);
    first += size;
  }
  chain.start.assign(chain.stride(), -kInfinity);
  for (Index s = 0; s < chain.states; ++s) {
    chain.start[s] = as_log(start.data()[s], are_logs, "startprob");
  }
}

void CheckedChain::set_columns(const std::optional<Indices>& columns, Index emissions) {
  if (!columns) {
    if (chain.states == emissions) return;
    refuse("transmat has ", chain.states, " states, but the emissions have ", emissions);
  }
  const Indices& given = *columns;
  require_shape(given, {chain.states}, "columns");
  chain.columns.assign(given.data(), given.data() + chain.states);
  for (const Index column : chain.columns) {
    if (column < 0 || column >= emissions) {
      refuse("columns must be from 0 to ", emissions - 1, ", not ", column);
    }
  }
}

void CheckedChain::set_moves(const SequencesArgument& matrices, const Sequences& data,
                             bool are_logs, bool will_count) {
  Sequences view = view_alongside(matrices, data);
  if (view.width != chain.slots) refuse("transmat must have a square matrix for each frame");
  if (will_count) make_counts({data.frames(), chain.states, chain.states});
  chain.moves = std::make_unique<GivenMoves>(std::move(view), chain.states, are_logs,
                                             will_count ? counts.mutable_data() : nullptr);
}

void CheckedChain::set_logit(const LogitArgument& logit, const Sequences& data, bool will_count) {
  Sequences view = view_alongside(logit.data, data);
  require_shape(logit.centres, {std::ssize(logit.places)}, "covariate_centres");
  std::vector<LogitMoves::Covariate> covariates;
  for (std::size_t n = 0; n < logit.places.size(); ++n) {
    const Index column = logit.places[n];
    const std::string& name = logit.labels.at(n);
    if (column < 0 || column >= view.width) refuse(view.name, " has no column ", name);
    covariates.push_back({column, logit.centres.data()[n], name});
  }
  const Array& coefficients = logit.coefficients;
  const Index terms = std::ssize(covariates) + 1;
  require_shape(coefficients, {chain.states, chain.states, terms}, "the transition coefficients");
  const Matrix values = Eigen::Map<const Matrix>(coefficients.data(), chain.slots, terms);
  if (!(values.array().abs() < 1e100).all()) refuse("the transition coefficients must be finite");
  auto moves = std::make_unique<LogitMoves>(chain, std::move(view), std::move(covariates), values);
  if (will_count) make_counts({chain.states, chain.states, terms, moves->row_size()});
  chain.moves = std::move(moves);
}

void CheckedChain::make_counts(const Shape& shape) {
  counts = Array(shape);
  std::fill_n(counts.mutable_data(), counts.size(), 0.0);
}

}  // namespace adahmm
