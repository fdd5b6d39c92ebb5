// Bindings that turn frame scores into events.
#include <numeric>

#include "bindings/arguments.hpp"
#include "event_chain/minimum_risk.hpp"
#include "event_chain/segments.hpp"
#include "event_chain/stage_smoother.hpp"

namespace adahmm {
namespace {

// Python's `SegmentRules`.
struct SegmentRulesArgument : Struct {
  ADAHMM_FIELD(Array, start);
  ADAHMM_FIELD(Array, switches);
  ADAHMM_FIELD(Array, end);
  ADAHMM_FIELD(Indices, shortest);
  ADAHMM_FIELD(Indices, shortest_first);
  ADAHMM_FIELD(bool, open_end);

  SegmentRules view(Index classes) const {
    require_shape(start, {classes}, "start");
    require_shape(switches, {classes, classes}, "switches");
    require_shape(end, {classes}, "end");
    for (const Indices* lengths : {&shortest, &shortest_first}) {
      require_shape(*lengths, {classes}, "min_duration");
      const Index least = *std::min_element(lengths->data(), lengths->data() + classes);
      if (least < 1) refuse("min_duration must be at least 1, got ", least);
    }
    return {classes,         start.data(),          switches.data(), end.data(),
            shortest.data(), shortest_first.data(), open_end};
  }
};

py::object segments(const Array& gains, const SegmentRulesArgument& given) {
  if (gains.ndim() != 2 || gains.size() == 0) refuse("gains must have the shape (frames, classes)");
  const Index frames = gains.shape(0);
  const SegmentRules rules = given.view(gains.shape(1));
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

// These are Python's `Stages`, `StageChain`, `Past` and `FrameScores`.
struct StagesArgument : Struct {
  ADAHMM_FIELD(std::vector<Index>, phases);
  ADAHMM_FIELD(Array, entry);
  ADAHMM_FIELD(Array, stay);
  ADAHMM_FIELD(Array, advance);
  ADAHMM_FIELD(Array, exit);
};

struct StageChainArgument : Struct {
  ADAHMM_FIELD(StagesArgument, stages);
  ADAHMM_FIELD(Array, successions);
  ADAHMM_FIELD(ArrayOf<bool>, allowed);
  ADAHMM_FIELD(double, event_cost);
  ADAHMM_FIELD(double, frame_utility);

  StageChain view() const {
    const auto& phases = stages.phases;
    const Index size = std::ssize(phases), classes = view_matrix(successions, "successions").rows();
    require_shape(successions, {classes, classes}, "successions");
    require_shape(allowed, {classes, classes}, "allowed");
    for (const Array* table : {&stages.entry, &stages.stay, &stages.advance, &stages.exit}) {
      require_shape(*table, {size, classes}, "stages");
    }
    if (std::ranges::any_of(phases, [](Index p) { return p < 0 || p >= kPhases; }) ||
        (view_matrix(stages.advance, "stages").bottomRows(1).array() != 0).any()) {
      refuse("the stages are damaged");
    }
    return {phases,
            classes,
            {stages.entry.data(), stages.stay.data(), stages.advance.data(), stages.exit.data()},
            successions.data()};
  }
};

struct PastArgument : Struct {
  ADAHMM_FIELD(Array, belief);
  ADAHMM_FIELD(Index, ongoing);
  ADAHMM_FIELD(Index, age);
};

struct ScoresArgument : Struct {
  ADAHMM_FIELD(Singles, states);
  ADAHMM_FIELD(Singles, boundary);
};

// For each recording: posteriors, expected successions if there are no draws, the belief at the
// last frame, and (start, stop, class) rows if there are any draws.
py::list decode_stages(const std::vector<ScoresArgument>& recordings,
                       const StageChainArgument& given, const PastArgument& past, Index draws,
                       Threads threads) {
  const StageChain chain = given.view();
  const Index classes = chain.classes;
  require_shape(past.belief, {chain.stages, classes}, "belief");
  if (draws < 0 || draws > 1024 || past.age < 0) refuse("the stages are damaged");

  std::vector<StageJob> jobs;
  std::vector<std::tuple<Singles, Array, Array>> results;
  double frames = 0;
  for (const ScoresArgument& scores : recordings) {
    const Index length = scores.boundary.size();
    require_shape(scores.states, {std::max<Index>(length, 1), kPhases, classes}, "scores");
    require_shape(scores.boundary, {scores.states.shape(0)}, "boundary");
    auto& [posteriors, counts, after] = results.emplace_back(
        Shape{length, classes}, Shape{classes, classes}, shape_of(past.belief));
    jobs.push_back({.states = scores.states.data(),
                    .boundary = scores.boundary.data(),
                    .frames = length,
                    .before = past.belief.data(),
                    .ongoing = past.ongoing,
                    .age = past.age,
                    .posteriors = posteriors.mutable_data(),
                    .after = after.mutable_data(),
                    .counts = draws > 0 ? nullptr : counts.mutable_data()});
    frames += length;
  }
  const Utility utility{classes, given.allowed.data(), given.event_cost, given.frame_utility};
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
                   if (draws > 0)
                     events[n] = MinimumRiskDecoder(utility, paths, jobs[n].posteriors).decode();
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

const Bindings kEventChainBindings([](py::module_& module) {
  module.def("best_segments", segments);
  module.def("decode_stages", decode_stages);
});

}  // namespace adahmm
