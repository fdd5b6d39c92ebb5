// The best way to cut a recording into events that each last at least a given number of frames.
//
// Running sums of the gains make the cost frames x allowed switches, whatever those lengths are.
#pragma once

#include "base/parallel.hpp"

namespace adahmm {

struct SegmentRules {
  Index classes;
  const double* start;     // the score of beginning with each class
  const double* switches;  // classes x classes; minus infinity forbids; the diagonal is ignored
  const double* end;
  const Index* shortest;        // of each class, at least 1
  const Index* shortest_first;  // the same for the first event, which may have begun earlier
  bool open_end;                // the last event may go on later, so it can be short
};

// `gains` is frames x classes, and finite. Writes a class for each frame to `path` and returns
// true, unless no path obeys the rules.
inline bool best_segments(const double* gains, Index frames, const SegmentRules& rules,
                          Index* path) {
  const Index classes = rules.classes;
  std::vector<std::vector<Index>> sources(classes);
  for (Index j = 0; j < classes; ++j) {
    for (Index i = 0; i < classes; ++i) {
      if (i != j && rules.switches[i * classes + j] > -kInfinity) sources[j].push_back(i);
    }
  }

  // Scores are kept less their class's running sum, so they stay put while an event goes on.
  std::vector<double> entry(frames * classes), sum(classes, 0), best(classes, -kInfinity);
  std::vector<Index> began(classes, 0);  // where the event behind `best` starts
  struct Previous {
    Index label, start;
  };
  std::vector<Previous> previous(frames * classes);
  const auto offer = [&](Index t, Index j) {
    if (entry[t * classes + j] > best[j]) best[j] = entry[t * classes + j], began[j] = t;
  };

  std::copy_n(rules.start, classes, entry.begin());
  for (Index t = 1; t <= frames; ++t) {
    if (t % 4096 == 0) check_interrupt();
    for (Index j = 0; j < classes; ++j) {
      sum[j] += gains[(t - 1) * classes + j];
      if (t == rules.shortest_first[j]) offer(0, j);
      if (t > rules.shortest[j]) offer(t - rules.shortest[j], j);
    }
    if (t == frames) break;
    for (Index j = 0; j < classes; ++j) {
      double top = -kInfinity;
      for (const Index i : sources[j]) {
        const double score = best[i] + sum[i] + rules.switches[i * classes + j];
        if (score > top) top = score, previous[t * classes + j] = {i, began[i]};
      }
      entry[t * classes + j] = top - sum[j];
    }
  }

  double top = -kInfinity;
  Previous event{};
  for (Index j = 0; j < classes; ++j) {
    if (rules.open_end) {
      offer(0, j);
      for (Index t = std::max<Index>(1, frames - rules.shortest[j]); t < frames; ++t) offer(t, j);
    }
    const double score = best[j] + sum[j] + rules.end[j];
    if (score > top) top = score, event = {j, began[j]};
  }
  if (top == -kInfinity) return false;
  for (Index stop = frames; stop > 0;) {
    std::fill(path + event.start, path + stop, event.label);
    stop = event.start;
    event = previous[stop * classes + event.label];
  }
  return true;
}

}  // namespace adahmm
