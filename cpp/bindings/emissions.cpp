#include "bindings/emissions.hpp"

#include "emissions/families.hpp"
#include "emissions/given.hpp"
#include "emissions/mixtures.hpp"
#include "emissions/product.hpp"
#include "emissions/symbols.hpp"

namespace adahmm {
namespace {

void require_width(const Columns& columns, Index width) {
  if (columns.size() == width) return;
  refuse(columns.data.name, " has ", columns.size(), " features, but the model expects ", width);
}

// (weights, means, covariances, covariance type)
Factor gaussians(const Columns& columns, const py::tuple& arguments) {
  const MixtureArguments mixture(arguments);
  require_width(columns, mixture.view.features);
  return {mixture.view.states, [=](Threads threads, bool allow_float) {
            return std::make_unique<MixtureEmissions>(columns, mixture.view, threads, allow_float);
          }};
}

// (probabilities of states x symbols,)
Factor symbols(const Columns& columns, const py::tuple& arguments) {
  const Array table(arguments[0]);
  if (table.ndim() != 2) refuse("emissionprob must have the shape (states, symbols)");
  require_distributions(table, "emissionprob");
  require_width(columns, 1);
  return {table.shape(0), [=](Threads, bool) {
            return std::make_unique<SymbolEmissions>(columns, table.data(), table.shape(0),
                                                     table.shape(1));
          }};
}

// (log-likelihoods of states x frames,), best in Fortran's order
template <bool Weighs>
Factor scores(const Columns& columns, const py::tuple& arguments) {
  const Array table(arguments[0].attr("T"));
  const Index states = table.ndim() == 2 ? std::max<Index>(table.shape(1), 1) : 1;
  require_shape(table, {columns.data.frames(), states}, "log_likelihoods");
  return {states, [=](Threads, bool) {
            return std::make_unique<GivenEmissions>(columns.data, table.data(), states, Weighs);
          }};
}

Table view_table(const Array& array, const char* name) {
  if (array.ndim() != 3 || array.size() == 0) refuse(name, " must be (states, columns, values)");
  if (Eigen::Map<const Eigen::ArrayXd>(array.data(), array.size()).hasNaN()) {
    refuse(name, " has a parameter outside its range");
  }
  return {array.data(), array.shape(0), array.shape(1), array.shape(2)};
}

// (table,)
Factor tabled(const TabledFamily& family, const Columns& columns, const py::tuple& arguments) {
  const Array array(arguments[0]);
  const Table table = view_table(array, family.name.data());
  require_width(columns, table.columns);
  require_shape(array, {table.states, table.columns, family.size}, family.name.data());
  return {table.states, [columns, table, array, make = family.make](Threads, bool) {
            return make(columns, table);
          }};
}

// (coefficients, centres, lags, the residuals' arguments as for `gaussians`...)
Factor regression(const Columns& columns, const py::tuple& arguments) {
  const Array array(arguments[0]);
  const MixtureArguments residuals(arguments[py::slice(3, 7, 1)]);
  const RegressionParameters own{view_table(array, "coefficients"), residuals.view,
                                 arguments[1].cast<std::vector<double>>(),
                                 std::max<Index>(arguments[2].cast<Index>(), 0)};
  const Index states = residuals.view.states, targets = residuals.view.features;
  require_width(columns, std::ssize(own.centres));
  if (residuals.view.form != Form::full || residuals.view.parts > 1 || targets > columns.size()) {
    refuse("the residuals must have one full Gaussian in each state");
  }
  const Index inputs = 1 + own.lags * targets + columns.size() - targets;
  require_shape(array, {states, targets, inputs}, "coefficients");
  return {states, [columns, own, array, residuals](Threads threads, bool) {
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

constexpr std::pair<const char*, Factor (*)(const Columns&, const py::tuple&)> kKinds[] = {
    {"gaussians", gaussians},  {"regression", regression},       {"symbols", symbols},
    {"scores", scores<false>}, {"weighed_scores", scores<true>},
};

Columns read_columns(const Sequences& data, const py::handle columns) {
  if (columns.is_none()) return Columns(data);
  auto [places, labels] = columns.cast<std::pair<std::vector<Index>, std::vector<std::string>>>();
  return Columns(data, std::move(places), std::move(labels));
}

Factor read_factor(const Sequences& data, const py::tuple& factor) {
  const auto name = factor[0].cast<std::string>();
  const Columns columns = read_columns(data, factor[1]);
  const py::tuple arguments = factor[py::slice(2, std::ssize(factor), 1)];
  if (const TabledFamily* family = find_family(name)) return tabled(*family, columns, arguments);
  const auto kind = std::ranges::find_if(kKinds, [&](auto& one) { return name == one.first; });
  if (kind == std::end(kKinds)) refuse("unknown kind of emission '", name, "'");
  return kind->second(columns, arguments);
}

}  // namespace

Observations::Observations(const py::tuple& sequences, const py::tuple& emission,
                           ThreadArgument thread_count)
    : data(view_sequences(sequences)), threads(view_threads(thread_count)), states(data.width) {
  for (const py::handle factor : emission) {
    factors_.push_back(read_factor(data, factor.cast<py::tuple>()));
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

void bind_emissions(py::module_& module) { module.def("add_lagged", lagged); }

}  // namespace adahmm
