#include "bindings/chain.hpp"

#include "recursions/moves.hpp"

namespace adahmm {
namespace {

enum Field { kStart, kBlocks, kAreLogs, kColumns, kKnown, kMatrices, kLogit };

double as_log(double value, bool is_log, const char* name) {
  if (!is_log) return value > 0 ? std::log(value) : -kInfinity;
  if (!(value < 1e200)) refuse(name, " must hold logarithms that are finite or minus infinity");
  return value;
}

Sequences view_alongside(const py::tuple& argument, const Sequences& data) {
  Sequences view = view_sequences(argument);
  if (view.offsets != data.offsets) refuse(view.name, " must have the lengths of ", data.name);
  return view;
}

}  // namespace

ChainArguments::ChainArguments(const py::tuple& argument, const Sequences& data, Index emissions,
                               bool will_count) {
  const auto field = [&](std::size_t at) -> py::object {
    if (at < argument.size()) return argument[at];
    return py::none();
  };
  const bool are_logs = argument[kAreLogs].cast<bool>();
  const py::list blocks(field(kBlocks));
  for (const py::handle block : blocks) add_block(block, are_logs);
  if (chain.states == 0) refuse("there must be at least one model");
  set_start(Array(field(kStart)), are_logs);
  set_columns(field(kColumns), emissions);
  if (!field(kKnown).is_none()) {
    known_ = Indices(field(kKnown));
    require_shape(known_, {data.frames()}, "y");
    chain.known = known_.data();
  }
  const bool varies = !field(kMatrices).is_none() || !field(kLogit).is_none();
  const bool is_dense = !py::isinstance<py::tuple>(blocks[0]);
  if (varies && !(is_dense && blocks.size() == 1)) refuse("only one dense chain can vary in time");
  if (!field(kMatrices).is_none()) {
    set_moves(field(kMatrices), data, are_logs, will_count);
  } else if (varies) {
    set_logit(field(kLogit), data, will_count);
  } else if (will_count) {
    make_counts(is_dense && blocks.size() == 1 ? Shape{chain.states, chain.states}
                                               : Shape{chain.slots});
  }
}

// A dense matrix, or compressed rows: (values, targets, the first slot of each row and the total).
void ChainArguments::add_block(py::handle block, bool are_logs) {
  const bool is_sparse = py::isinstance<py::tuple>(block);
  const Array values(is_sparse ? py::object(block[py::int_(0)]) : block.cast<py::object>());
  const Index *targets = nullptr, *firsts = nullptr;
  std::vector<Indices> structure;
  Index size = values.ndim() > 0 ? std::max<Index>(values.shape(0), 1) : 1;
  if (is_sparse) {
    for (int at : {1, 2}) structure.emplace_back(py::object(block[py::int_(at)]));
    require_shape(structure[0], {values.size()}, "transmat's indices");
    targets = structure[0].data(), firsts = structure[1].data(), size = structure[1].size() - 1;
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

void ChainArguments::set_start(const Array& start, bool are_logs) {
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

void ChainArguments::set_columns(py::handle columns, Index emissions) {
  if (columns.is_none()) {
    if (chain.states == emissions) return;
    refuse("transmat has ", chain.states, " states, but the emissions have ", emissions);
  }
  const auto given = columns.cast<Indices>();
  require_shape(given, {chain.states}, "columns");
  chain.columns.assign(given.data(), given.data() + chain.states);
  for (const Index column : chain.columns) {
    if (column < 0 || column >= emissions) {
      refuse("columns must be from 0 to ", emissions - 1, ", not ", column);
    }
  }
}

void ChainArguments::set_moves(const py::tuple& matrices, const Sequences& data, bool are_logs,
                               bool will_count) {
  Sequences view = view_alongside(matrices, data);
  if (view.width != chain.slots) refuse("transmat must have a square matrix for each frame");
  if (will_count) make_counts({data.frames(), chain.states, chain.states});
  chain.moves = std::make_unique<GivenMoves>(std::move(view), chain.states, are_logs,
                                             will_count ? counts.mutable_data() : nullptr);
}

// (data, [(column, centre, name) of each covariate], states x states x terms coefficients)
void ChainArguments::set_logit(const py::tuple& logit, const Sequences& data, bool will_count) {
  Sequences view = view_alongside(logit[0], data);
  std::vector<LogitMoves::Covariate> covariates;
  for (const py::handle item : logit[1]) {
    const auto [column, centre, name] = item.cast<std::tuple<Index, double, std::string>>();
    if (column < 0 || column >= view.width) refuse(view.name, " has no column ", name);
    covariates.push_back({column, centre, name});
  }
  const Array coefficients(logit[2]);
  const Index terms = std::ssize(covariates) + 1;
  require_shape(coefficients, {chain.states, chain.states, terms}, "the transition coefficients");
  const Matrix values = Eigen::Map<const Matrix>(coefficients.data(), chain.slots, terms);
  if (!(values.array().abs() < 1e100).all()) refuse("the transition coefficients must be finite");
  auto moves = std::make_unique<LogitMoves>(chain, std::move(view), std::move(covariates), values);
  if (will_count) make_counts({chain.states, chain.states, terms, moves->row_size()});
  chain.moves = std::move(moves);
}

void ChainArguments::make_counts(const Shape& shape) {
  counts = Array(shape);
  std::fill_n(counts.mutable_data(), counts.size(), 0.0);
}

}  // namespace adahmm
