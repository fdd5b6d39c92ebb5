// Bindings for the search for the best fit: racing starts, and accelerating EM.
#include "bindings/emissions.hpp"
#include "starts/momentum.hpp"
#include "starts/race.hpp"

namespace adahmm {
namespace {

py::tuple expect_all_rivals(const SequencesArgument& data, const py::tuple& emission,
                            const Array& startprob, const Array& transmat, const Array& weights,
                            Threads threads) {
  const Observations job(data, emission, threads);
  if (job.states % kRivals != 0) refuse("the states must be those of ", kRivals, " rivals");
  require_shape(startprob, {kRivals, job.states / kRivals}, "startprob");
  require_shape(transmat, {job.states, job.states / kRivals}, "transmat");
  require_shape(weights, {job.data.size()}, "sample_weight");
  std::vector<double> log_likelihoods(kRivals);
  Array starts(shape_of(startprob)), transitions(shape_of(transmat));
  const RivalChains<double> counts{starts.mutable_data(), transitions.mutable_data()};
  const py::object statistics = job.run([&](const Emissions& emissions) {
    return expect_rivals(emissions, {startprob.data(), transmat.data()}, weights.data(),
                         job.threads, log_likelihoods.data(), counts);
  });
  return py::make_tuple(log_likelihoods, starts, transitions, statistics);
}

Domain read_domain(std::string_view name) {
  constexpr std::string_view names[] = {"real",          "positive", "fraction",
                                        "probabilities", "matrix",   "angle"};
  const auto found = std::ranges::find(names, name);
  if (found == std::end(names)) refuse("unknown domain '", name, "'");
  return static_cast<Domain>(found - names);
}

// `stepped`, with each parameter in `domains` carried on. With several strengths, the rows of a
// parameter take them in turn.
py::dict carry_all_on(const py::dict& stepped, const py::dict& before, const py::dict& domains,
                      const std::vector<double>& strengths) {
  py::dict carried = stepped.attr("copy")();
  for (const auto& [name, domain_name] : domains) {
    const Domain domain = read_domain(domain_name.cast<std::string_view>());
    const Array now(stepped[name]), old(before[name]);
    require_shape(old, shape_of(now), "the earlier value");
    if (strengths.empty() || now.ndim() == 0 || now.size() == 0) continue;
    const Index rows = strengths.size() == 1 ? 1 : now.shape(0), size = now.size() / rows;
    const Index width = now.shape(now.ndim() - 1);
    const Index unit = domain == Domain::matrix          ? width * width
                       : domain == Domain::probabilities ? width
                                                         : 1;
    if (size % unit != 0) refuse("a parameter's shape does not suit its domain");
    Array out(shape_of(now));
    for (Index row = 0; row < rows; ++row) {
      carry_on(domain, std::span(now.data() + row * size, size), old.data() + row * size, width,
               strengths[row % strengths.size()], out.mutable_data() + row * size);
    }
    carried[name] = out;
  }
  return carried;
}

}  // namespace

const Bindings kSearchBindings([](py::module_& module) {
  module.def("expect_rivals", expect_all_rivals);
  module.def("carry_on", carry_all_on);
});

}  // namespace adahmm
