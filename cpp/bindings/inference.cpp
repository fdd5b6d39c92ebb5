// Bindings that read frames.
#include "drivers/inference.hpp"

#include <optional>

#include "bindings/chain.hpp"
#include "bindings/emissions.hpp"
#include "drivers/frames.hpp"
#include "drivers/paths.hpp"

namespace adahmm {
namespace {

// An output that the caller may not want.
struct Optional {
  Optional(bool is_wanted, const Shape& shape) {
    if (!is_wanted) return;
    Array array(shape);
    data = array.mutable_data();
    object = std::move(array);
  }
  py::object object = py::none();
  double* data = nullptr;
};

// The arguments and outputs that every job over a chain shares.
struct ChainJob : Observations, CheckedChain {
  ChainJob(const SequencesArgument& sequences, const py::tuple& emission,
           const ChainArgument& markov, Threads threads, bool will_count = false)
      : Observations(sequences, emission, threads),
        CheckedChain(markov, data, states, will_count),
        scores(Shape{data.size(), std::ssize(chain.blocks)}),
        impossible_at(data.size()),
        results{scores.mutable_data(), impossible_at.data()} {}
  void require_one_model() const {
    if (chain.blocks.size() != 1) refuse("only scoring takes a bank of models");
  }

  // Refuses the first sequence in which no path survives, unless it has no weight.
  void require_possible(const double* weights = nullptr) const {
    for (Index n = 0; n < data.size(); ++n) {
      if (impossible_at[n] < 0 || (weights && weights[n] == 0)) continue;
      refuse("sequence ", data.numbers ? data.numbers[n] : n, " of ", data.name,
             " is impossible under the model: no path has a probability above zero at frame ",
             impossible_at[n]);
    }
  }

  // Forward-backward. With `starts`, it fills those and `counts`, and returns the emissions' sums.
  py::object smooth(const double* weights, double* starts) {
    require_one_model();
    results.starts = starts;
    results.transitions = starts ? counts.mutable_data() : nullptr;
    const py::object statistics = run([&](const Emissions& emissions) {
      Sums sums = run_forward_backward(emissions, chain, weights, threads, results);
      return starts ? std::optional(std::move(sums)) : std::nullopt;
    });
    require_possible(weights);
    return statistics;
  }

  Array scores;
  std::vector<Index> impossible_at;
  Results results;
};

const double* view_weights(const std::optional<Array>& weights, Index count) {
  if (weights) require_shape(*weights, {count}, "sample_weight");
  return weights ? weights->data() : nullptr;
}

py::tuple forward(const SequencesArgument& data, const py::tuple& emission,
                  const ChainArgument& chain, Threads threads, bool filter, bool must_be_possible) {
  ChainJob job(data, emission, chain, threads);
  const Optional filtered(filter, {job.data.frames(), job.states});
  job.results.probabilities = filtered.data;
  job.run([&](const Emissions& emissions) {
    run_forward(emissions, job.chain, job.threads, job.results);
    return std::nullopt;
  });
  if (must_be_possible) job.require_possible();
  return py::make_tuple(job.scores, filtered.object);
}

py::tuple forward_backward(const SequencesArgument& data, const py::tuple& emission,
                           const ChainArgument& chain, Threads threads,
                           const std::optional<Array>& weights, bool count) {
  ChainJob job(data, emission, chain, threads, count);
  Array posteriors(Shape{job.data.frames(), job.states});
  std::vector<double> starts(job.chain.states);
  job.results.probabilities = posteriors.mutable_data();
  job.smooth(view_weights(weights, job.data.size()), count ? starts.data() : nullptr);
  return py::make_tuple(job.scores, posteriors, job.counts);
}

// The E-step: weighted totals of the log-likelihood, frames, starts, transitions and emissions.
py::tuple expect(const SequencesArgument& data, const py::tuple& emission,
                 const ChainArgument& chain, Threads threads, const std::optional<Array>& weights) {
  ChainJob job(data, emission, chain, threads, true);
  const double* given = view_weights(weights, job.data.size());
  Array starts(job.chain.states);
  const py::object statistics = job.smooth(given, starts.mutable_data());
  double log_likelihood = 0, frames = 0;
  for (Index n = 0; n < job.data.size(); ++n) {
    const double weight = given ? given[n] : 1;
    if (weight != 0) log_likelihood += weight * job.results.scores[n];
    frames += weight * static_cast<double>(job.data.length(n));
  }
  return py::make_tuple(log_likelihood, frames, starts, job.counts, statistics);
}

py::tuple viterbi(const SequencesArgument& data, const py::tuple& emission,
                  const ChainArgument& chain, Threads threads) {
  ChainJob job(data, emission, chain, threads);
  job.require_one_model();
  Indices path(job.data.frames());
  job.results.path = path.mutable_data();
  job.run([&](const Emissions& emissions) {
    run_viterbi(emissions, job.chain, job.threads, job.results);
    return std::nullopt;
  });
  job.require_possible();
  return py::make_tuple(job.scores, path);
}

Indices draw_paths(const SequencesArgument& data, const py::tuple& emission,
                   const ChainArgument& chain, Threads threads, const Array& uniforms) {
  ChainJob job(data, emission, chain, threads);
  job.require_one_model();
  const Index count = uniforms.size() / job.data.frames();
  require_shape(uniforms, {job.data.frames(), count}, "uniforms");
  Indices paths(shape_of(uniforms));
  job.run([&, out = paths.mutable_data()](const Emissions& emissions) {
    const PathDrawer drawer(emissions, job.chain);
    const double cycles =
        20.0 * static_cast<double>(job.data.frames() * (std::ssize(job.chain.edges) + count));
    parallel_for(job.data.size(), cycles, job.threads, [&](Index sequence, int) {
      job.results.impossible_at[sequence] = drawer.draw(sequence, uniforms.data(), count, out);
    });
    return std::nullopt;
  });
  job.require_possible();
  return paths;
}

py::object emission_scores(const SequencesArgument& data, const py::tuple& emission,
                           Threads threads) {
  const Observations job(data, emission, threads);
  const Optional scores(true, {job.data.frames(), job.states});
  job.run([&](const Emissions& emissions) {
    score_frames(emissions, job.threads, scores.data);
    return std::nullopt;
  });
  return scores.object;
}

py::tuple assign(const SequencesArgument& data, const py::tuple& emission, const Array& weights,
                 Threads threads, bool soft) {
  const Observations job(data, emission, threads);
  require_shape(weights, {job.states}, "weights");
  require_distributions(weights, "weights");
  std::vector<double> log_weights(job.states);
  for (Index s = 0; s < job.states; ++s) log_weights[s] = std::log(weights.data()[s]);
  Indices best(job.data.frames());
  const Optional posteriors(soft, {job.data.frames(), job.states});
  job.run([&, labels = best.mutable_data()](const Emissions& emissions) {
    assign_frames(emissions, log_weights, job.threads, labels, posteriors.data);
    return std::nullopt;
  });
  return py::make_tuple(best, posteriors.object);
}

py::tuple mixture_statistics(const SequencesArgument& data, const py::tuple& emission,
                             Threads threads, const std::optional<Array>& weights) {
  const Observations job(data, emission, threads);
  if (emission.size() != 1 || read_field<std::string, "kind">(emission[0]) != "gaussians" ||
      job.states != 1) {
    refuse("a mixture has Gaussians in one state");
  }
  const double* weight = view_weights(weights, job.data.frames());
  double log_likelihood = 0;
  const py::object moments = job.run([&](const Emissions& emissions) {
    return mixture_sums(emissions, weight, job.threads, log_likelihood);
  });
  return py::make_tuple(log_likelihood, moments);
}

py::object weighted_statistics(const SequencesArgument& data, const py::tuple& emission,
                               Threads threads, const Array& weights) {
  const Observations job(data, emission, threads);
  require_shape(weights, {job.data.frames(), job.states}, "weights");
  return job.run([&](const Emissions& emissions) {
    return weighted_sums(emissions, weights.data(), job.threads);
  });
}

}  // namespace

const Bindings kInferenceBindings([](py::module_& module) {
  module.def("forward", forward);
  module.def("forward_backward", forward_backward);
  module.def("expect", expect);
  module.def("viterbi", viterbi);
  module.def("draw_paths", draw_paths);
  module.def("emission_scores", emission_scores);
  module.def("weighted_statistics", weighted_statistics);
  module.def("assign", assign);
  module.def("mixture_statistics", mixture_statistics);
});

}  // namespace adahmm
