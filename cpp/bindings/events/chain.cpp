// Bindings that turn frame scores into events.
#include <numeric>

#include "bindings/arguments.hpp"
#include "events/consensus.hpp"
#include "events/segments.hpp"
#include "events/stages.hpp"

namespace adahmm {
namespace {

py::object segments(const Array& gains, const Array& start, const Array& switches, const Array& end,
                    const Indices& shortest, const Indices& shortest_first, bool open_end) {
  if (gains.ndim() != 2 || gains.size() == 0) refuse("gains must have the shape (frames, classes)");
  const Index frames = gains.shape(0), classes = gains.shape(1);
  require_shape(start, {classes}, "start");
  require_shape(switches, {classes, classes}, "switches");
  require_shape(end, {classes}, "end");
  for (const Indices* lengths : {&shortest, &shortest_first}) {
    require_shape(*lengths, {classes}, "min_duration");
    const Index least = *std::min_element(lengths->data(), lengths->data() + classes);
    if (least < 1) refuse("min_duration must be at least 1, got ", least);
  }
  const SegmentRules rules{classes,         start.data(),          switches.data(), end.data(),
                           shortest.data(), shortest_first.data(), open_end};
  Indices path(frames);
  bool is_found = false;
  {
    Index* labels = path.mutable_data();
    const WithoutGil released;
    parallel_for(1, 0, {1, false}, [&](Index, int) {
      is_found = best_segments(gains.data(), frames, rules, labels);
    });
  }
  return is_found ? py::object(path) : py::none();
}

// (phases, tables, successions)
using StagesArgument = std::tuple<std::vector<Index>, Array, Array>;
// (belief before the first frame, ongoing class or -1, its age)
using PastArgument = std::tuple<Array, Index, Index>;
// (draws, allowed successions, least chance, frame worth)
using ConsensusArgument = std::tuple<Index, ArrayOf<bool>, double, double>;

// For each matrix of scores: posteriors, expected successions if there are no draws, the belief at
// the last frame, and (start, stop, class) rows if there are any draws.
py::list decode_stages(const std::vector<Singles>& scores, const StagesArgument& stages,
                       const PastArgument& past, const ConsensusArgument& consensus,
                       Threads threads) {
  const auto& [phases, tables, successions] = stages;
  const auto& [before, ongoing, age] = past;
  const auto& [n_paths, allowed, least_chance, frame_worth] = consensus;
  if (before.ndim() != 2 || before.size() == 0)
    refuse("belief must have the shape (stages, classes)");
  const Index n_stages = std::ssize(phases), classes = before.shape(1);
  require_shape(before, {n_stages, classes}, "belief");
  require_shape(tables, {4, n_stages, classes}, "stages");
  require_shape(successions, {classes, classes}, "successions");
  require_shape(allowed, {classes, classes}, "allowed");
  const double* last_advance = tables.data() + (3 * n_stages - 1) * classes;
  if (std::any_of(phases.begin(), phases.end(), [](Index p) { return p < 0 || p >= kPhases; }) ||
      std::any_of(last_advance, last_advance + classes, [](double p) { return p != 0; }) ||
      n_paths < 0 || n_paths > 1024 || age < 0) {
    refuse("the stages are damaged");
  }

  std::vector<StageJob> jobs;
  std::vector<std::tuple<Singles, Array, Array>> results;
  double frames = 0;
  for (const Singles& matrix : scores) {
    if (matrix.ndim() != 2 || matrix.shape(0) == 0 || matrix.shape(1) <= kPhases * classes) {
      refuse("scores must have a column for each phase and class, and one for boundaries");
    }
    auto& [posteriors, counts, after] = results.emplace_back(
        Shape{matrix.shape(0), classes}, Shape{classes, classes}, shape_of(before));
    jobs.push_back({matrix.data(), matrix.shape(0), matrix.shape(1), before.data(), ongoing, age,
                    posteriors.mutable_data(), after.mutable_data(),
                    n_paths > 0 ? nullptr : counts.mutable_data()});
    frames += matrix.shape(0);
  }
  const StageChain chain(phases, classes, tables.data(), successions.data());
  const ConsensusRules rules{classes, allowed.data(), least_chance, frame_worth};
  const Index draws = n_paths;
  std::vector<Path> events(jobs.size());
  std::vector<Index> longest_first(jobs.size());  // so that the threads finish together
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::sort(longest_first.begin(), longest_first.end(),
            [&](Index a, Index b) { return jobs[a].frames > jobs[b].frames; });
  {
    const WithoutGil released;
    PerThread<StageSmoother> smoothers(threads,
                                       [&] { return std::make_unique<StageSmoother>(chain); });
    parallel_for(std::ssize(jobs), frames * (10 * chain.size + 5 * draws), threads,
                 [&](Index task, int thread) {
                   const Index n = longest_first[task];
                   const std::vector<Path> paths = smoothers[thread].run(jobs[n], draws);
                   if (draws > 0) events[n] = Consensus(rules, paths, jobs[n].posteriors).choose();
                 });
  }
  py::list decoded;
  for (Index n = 0; n < std::ssize(jobs); ++n) {
    const auto& [posteriors, counts, after] = results[n];
    const Indices spans(Shape{std::ssize(events[n]), 3},
                        reinterpret_cast<const Index*>(events[n].data()));
    decoded.append(
        py::make_tuple(posteriors, draws > 0 ? py::none() : py::object(counts), after, spans));
  }
  return decoded;
}

}  // namespace

const Bindings kEventsBindings([](py::module_& module) {
  module.def("best_segments", segments);
  module.def("decode_stages", decode_stages);
});

}  // namespace adahmm
