// The families beside Gaussian mixtures and symbols. Each is one header, listed in families.cpp.
#pragma once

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
  std::string_view name;
  Index size;
  std::unique_ptr<Emissions> (*make)(const Columns&, Table);
};

// Null if there is none of that name.
const TabledFamily* find_family(std::string_view name);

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
