#include "bindings/emissions.hpp"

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

constexpr std::pair<const char*, Factor (*)(const Columns&, const py::tuple&)> kKinds[] = {
    {"gaussians", gaussians},
    {"symbols", symbols},
    {"scores", scores<false>},
    {"weighed_scores", scores<true>},
};

Factor read_factor(const Sequences& data, const py::tuple& factor) {
  const auto name = factor[0].cast<std::string>();
  const auto kind = std::ranges::find_if(kKinds, [&](auto& one) { return name == one.first; });
  if (kind == std::end(kKinds)) refuse("unknown kind of emission '", name, "'");
  const py::tuple arguments = factor[py::slice(2, std::ssize(factor), 1)];
  if (factor[1].is_none()) return kind->second(Columns(data), arguments);
  auto [places, labels] = factor[1].cast<std::pair<std::vector<Index>, std::vector<std::string>>>();
  return kind->second(Columns(data, std::move(places), std::move(labels)), arguments);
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

}  // namespace adahmm
