#include "bindings/emissions.hpp"

#include "emissions/families.hpp"
#include "emissions/given.hpp"
#include "emissions/mixtures.hpp"
#include "emissions/product.hpp"
#include "emissions/symbols.hpp"

namespace adahmm {
namespace {

struct ColumnsArgument : Struct {
  ADAHMM_FIELD(std::vector<Index>, places);
  ADAHMM_FIELD(std::vector<std::string>, labels);
};

// What every factor has.
struct FactorArgument : Struct {
  ADAHMM_FIELD(std::string, kind);
  ADAHMM_FIELD(std::optional<ColumnsArgument>, columns);
};

struct RegressionsArgument : Struct {
  ADAHMM_FIELD(Array, weights);
  ADAHMM_FIELD(std::vector<double>, centres);
  ADAHMM_FIELD(Index, lags);
  ADAHMM_FIELD(GaussiansArgument, residuals);
};

void require_width(const Columns& columns, Index width) {
  if (columns.size() == width) return;
  refuse(columns.data.name, " has ", columns.size(), " features, but the model expects ", width);
}

Factor gaussians(const Columns& columns, py::handle factor) {
  const auto mixture = factor.cast<GaussiansArgument>();
  require_width(columns, mixture.view.features);
  return {mixture.view.states, [=](Threads threads, bool allow_float) {
            return std::make_unique<MixtureEmissions>(columns, mixture.view, threads, allow_float);
          }};
}

// The values are states x symbols probabilities.
Factor symbols(const Columns& columns, py::handle factor) {
  const auto table = read_field<Array, "values">(factor);
  if (table.ndim() != 2) refuse("emissionprob must have the shape (states, symbols)");
  require_distributions(table, "emissionprob");
  require_width(columns, 1);
  return {table.shape(0), [=](Threads, bool) {
            return std::make_unique<SymbolEmissions>(columns, table.data(), table.shape(0),
                                                     table.shape(1));
          }};
}

// The values are states x frames log-likelihoods, best in Fortran's order. The statistics are each
// frame's weight in each state.
Factor scores(const Columns& columns, py::handle factor) {
  const Array table(read_field<py::object, "values">(factor).attr("T"));
  const Index states = table.ndim() == 2 ? std::max<Index>(table.shape(1), 1) : 1;
  require_shape(table, {columns.data.frames(), states}, "log_likelihoods");
  return {states, [=](Threads, bool) {
            return std::make_unique<GivenEmissions>(columns.data, table.data(), states);
          }};
}

Table view_table(const Array& array, const char* name) {
  if (array.ndim() != 3 || array.size() == 0) refuse(name, " must be (states, columns, values)");
  if (Eigen::Map<const Eigen::ArrayXd>(array.data(), array.size()).hasNaN()) {
    refuse(name, " has a parameter outside its range");
  }
  return {array.data(), array.shape(0), array.shape(1), array.shape(2)};
}

Factor tabled(const TabledFamily& family, const Columns& columns, const FactorArgument& factor) {
  const auto array = read_field<Array, "values">(factor.source);
  const Table table = view_table(array, factor.kind.c_str());
  require_width(columns, table.columns);
  require_shape(array, {table.states, table.columns, family.size}, factor.kind.c_str());
  return {table.states, [columns, table, array, make = family.make](Threads, bool) {
            return make(columns, table);
          }};
}

Factor regressions(const Columns& columns, py::handle factor) {
  const auto given = factor.cast<RegressionsArgument>();
  const GaussiansArgument& residuals = given.residuals;
  const RegressionParameters own{view_table(given.weights, "coefficients"), residuals.view,
                                 given.centres, std::max<Index>(given.lags, 0)};
  const Index states = residuals.view.states, targets = residuals.view.features;
  require_width(columns, std::ssize(own.centres));
  if (residuals.view.form != Form::full || residuals.view.parts > 1 || targets > columns.size()) {
    refuse("the residuals must have one full Gaussian in each state");
  }
  const Index inputs = 1 + own.lags * targets + columns.size() - targets;
  require_shape(given.weights, {states, targets, inputs}, "coefficients");
  return {states, [columns, own, given](Threads threads, bool) {
            return make_regression(columns, own, threads);
          }};
}

Array lagged(const Array& coefficients, const Indices& states, const Array& values) {
  const Table table = view_table(coefficients, "coefficients");
  require_shape(values, {states.size(), table.columns}, "values");
  require_below(states, table.states, "states");
  Array series(shape_of(values), values.data());
  add_lagged(table, states.data(), states.size(), series.mutable_data());
  return series;
}

Factor read_factor(const Sequences& data, const FactorArgument& factor) {
  const Columns columns = factor.columns
                              ? Columns(data, factor.columns->places, factor.columns->labels)
                              : Columns(data);
  if (factor.kind == "gaussians") return gaussians(columns, factor.source);
  if (factor.kind == "regressions") return regressions(columns, factor.source);
  if (factor.kind == "symbols") return symbols(columns, factor.source);
  if (factor.kind == "scores") return scores(columns, factor.source);
  const auto family = tabled_families().find(factor.kind);
  if (family == tabled_families().end()) refuse("unknown kind of emission '", factor.kind, "'");
  return tabled(family->second, columns, factor);
}

}  // namespace

Observations::Observations(const SequencesArgument& sequences, const py::tuple& emission,
                           Threads given_threads)
    : data(sequences.view()), threads(given_threads), states(data.width) {
  for (const py::handle factor : emission) {
    factors_.push_back(read_factor(data, factor.cast<FactorArgument>()));
    states = factors_.front().states;
    if (factors_.back().states != states) {
      refuse("the emissions have ", states, " states for one column, and ", factors_.back().states,
             " for another");
    }
  }
}

py::object Observations::run(const Job& job) const {
  std::vector<Matrix> statistics;
  {
    const WithoutGil released;
    try {
      statistics = attempt(job, data.element == Element::float32 && data.allows_float);
    } catch (const NeedsDouble&) {
      statistics = attempt(job, false);
    }
  }
  py::list arrays;
  for (const Matrix& each : statistics) {
    arrays.append(Array({each.rows(), each.cols()}, each.data()));
  }
  return arrays;
}

std::vector<Matrix> Observations::attempt(const Job& job, bool allow_float) const {
  if (factors_.empty()) {
    job(GivenEmissions(data));
    return {};
  }
  std::vector<std::unique_ptr<Emissions>> made;
  for (const Factor& factor : factors_) made.push_back(factor.make(threads, allow_float));
  const bool is_alone = made.size() == 1;
  std::optional<Sums> sums = is_alone ? job(*made[0]) : job(ProductEmissions(made));
  std::vector<Matrix> statistics;
  for (std::size_t n = 0; sums && n < made.size(); ++n) {
    sums->factors.resize(made.size());
    statistics.push_back(made[n]->statistics(is_alone ? *sums : sums->factors[n]));
  }
  return statistics;
}

const Bindings kEmissionsBindings([](py::module_& module) { module.def("add_lagged", lagged); });

}  // namespace adahmm
