// The kernels' data and emission arguments, as an Emissions.
#pragma once

#include <optional>

#include "bindings/arguments.hpp"
#include "emissions/emissions.hpp"

namespace adahmm {

// One family's checked arguments. `make` is called without the GIL.
struct Factor {
  Index states;
  std::function<std::unique_ptr<Emissions>(Threads, bool allow_float)> make;
};

// `emission` holds factors, whose scores add: see python/adahmm/emissions/factors.py. With no
// factors, the data are log-likelihoods.
class Observations {
 public:
  using Job = std::function<std::optional<Sums>(const Emissions&)>;

  Observations(const SequencesArgument& sequences, const py::tuple& emission, Threads threads);
  Observations(const Observations&) = delete;

  // Runs job(emissions) without the GIL. If it returns sums, turns them into a list with each
  // factor's statistics.
  py::object run(const Job& job) const;

  const Sequences data;
  const Threads threads;
  Index states;

 private:
  std::vector<Matrix> attempt(const Job& job, bool allow_float) const;

  std::vector<Factor> factors_;
};

}  // namespace adahmm
