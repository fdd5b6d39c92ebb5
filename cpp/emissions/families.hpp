// The families beside Gaussian mixtures and symbols. Each is one file in families/.
#pragma once

#include <map>
#include <string_view>

#include "base/columns.hpp"
#include "emissions/emissions.hpp"
#include "emissions/gaussians.hpp"

namespace adahmm {

// The caller's array of states x columns x size parameters.
struct Table {
  const double* values;
  Index states, columns, size;

  const double* at(Index s, Index d) const { return values + (s * columns + d) * size; }
};

// A family whose parameters are one table.
struct TabledFamily {
  Index size;
  std::unique_ptr<Emissions> (*make)(const Columns&, Table);
};

// By the name that the family has as `kernel` in Python.
inline std::map<std::string_view, TabledFamily>& tabled_families() {
  static std::map<std::string_view, TabledFamily> families;
  return families;
}

// A constant of this type, in a family's own file, adds it to those.
template <class Family>
struct ListedFamily {
  explicit ListedFamily(std::string_view name) {
    tabled_families()[name] = {
        Family::kParameters, [](const Columns& columns, Table table) -> std::unique_ptr<Emissions> {
          return std::make_unique<Family>(columns, table);
        }};
  }
};

// The first columns are targets, and the rest regressors. A target's inputs are 1, all the targets
// at lag 1, at lag 2 and so on, then the regressors, each column less its centre.
struct RegressionParameters {
  Table coefficients;           // states x targets x inputs
  MixtureParameters residuals;  // one full Gaussian in each state
  std::vector<double> centres;  // for each column
  Index lags;
};

std::unique_ptr<Emissions> make_regression(const Columns& columns,
                                           const RegressionParameters& parameters, Threads threads);

// Adds to each of the frames x targets `values` what the frames before it contribute, given
// coefficients of states x targets x (lags * targets). Frames before the first are zero.
void add_lagged(Table coefficients, const Index* states, Index frames, double* values);

}  // namespace adahmm
