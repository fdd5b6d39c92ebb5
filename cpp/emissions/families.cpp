#include "emissions/families.hpp"

#include "emissions/gamma.hpp"
#include "emissions/multinomial.hpp"
#include "emissions/negative_binomial.hpp"
#include "emissions/poisson.hpp"
#include "emissions/regression.hpp"
#include "emissions/student_t.hpp"
#include "emissions/von_mises.hpp"

namespace adahmm {
namespace {

template <class Family>
constexpr TabledFamily listed(std::string_view name) {
  return {name, Family::kParameters,
          [](const Columns& columns, Table table) -> std::unique_ptr<Emissions> {
            return std::make_unique<Family>(columns, table);
          }};
}

constexpr TabledFamily kFamilies[] = {
    listed<ExponentialFamily<Gamma>>("gamma"),
    listed<Multinomial>("multinomial"),
    listed<NegativeBinomial>("negative_binomial"),
    listed<ExponentialFamily<Poisson>>("poisson"),
    listed<StudentT>("student_t"),
    listed<ExponentialFamily<VonMises>>("von_mises"),
};

}  // namespace

const TabledFamily* find_family(std::string_view name) {
  const auto found = std::ranges::find(kFamilies, name, &TabledFamily::name);
  return found == std::end(kFamilies) ? nullptr : found;
}

std::unique_ptr<Emissions> make_regression(const Columns& columns,
                                           const RegressionParameters& parameters,
                                           Threads threads) {
  return std::make_unique<Regression>(columns, parameters, threads);
}

void add_lagged(Table coefficients, const Index* states, Index frames, double* values) {
  const Index targets = coefficients.columns, lags = coefficients.size / targets;
  for (Index t = 0; t < frames; ++t) {
    for (Index d = 0; d < targets; ++d) {
      const double* coefficient = coefficients.at(states[t], d);
      for (Index lag = 1; lag <= std::min(lags, t); ++lag, coefficient += targets) {
        values[t * targets + d] += std::inner_product(coefficient, coefficient + targets,
                                                      values + (t - lag) * targets, 0.0);
      }
    }
  }
}

}  // namespace adahmm
