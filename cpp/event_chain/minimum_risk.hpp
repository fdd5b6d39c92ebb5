// Minimum Bayes risk decoding, among the events of some paths that were drawn from the posterior.
//
// The likeliest path leaves out every doubtful short event, and the likeliest class of each frame
// flickers. This instead maximises the expected number of events that overlap a true one:
//
//   utility = sum over events of (P(hit) - event_cost)
//           + frame_utility * sum over t of P(class at t)
//
// An event is a hit if it shares half of its union with a true one of its class. The maximum is
// found by dynamic programming over the "cuts", the frames at which some drawn event stops. A
// chosen event is drawn out to the start of the next, so the events of different paths can be
// combined.
#pragma once

#include <tuple>

#include "event_chain/path_sampler.hpp"

namespace adahmm {

struct Utility {
  Index classes;
  const bool* allowed;  // classes x classes: which may follow which
  double event_cost, frame_utility;
};

class MinimumRiskDecoder {
 public:
  MinimumRiskDecoder(const Utility& utility, const std::vector<Path>& paths,
                     const float* posteriors)
      : utility_(utility),
        classes_(utility.classes),
        paths_(paths),
        posteriors_(posteriors),
        cursors_(paths.size(), 0),
        frame_sums_(classes_, 0),
        ending_(classes_),
        entering_(classes_, Prefix{0, -1}),
        row_of_cut_(paths[0].back().stop + 1, 0) {}

  Path decode() {
    const Path candidates = distinct_events();
    Index t = 0;
    for (auto next = candidates.begin(); next != candidates.end();) {
      for (; t < next->stop; ++t) add_frame(t);
      for (; next != candidates.end() && next->stop == t; ++next) try_as_last(*next);
      cut_at(t);
    }
    return trace(ending_[leader()].last, t);
  }

 private:
  // A list of events from the first frame on. Its utility is kept less the running sum of the class
  // that it is listed under, so that it stays put while an event of that class goes on.
  struct Prefix {
    double utility = -kInfinity;
    Index last = -1;  // in `links_`
  };
  struct Link {
    Segment event;
    Index previous;
  };

  // In order of their stops.
  Path distinct_events() const {
    Path events;
    for (const Path& path : paths_) events.insert(events.end(), path.begin(), path.end());
    const auto key = [](const Segment& s) { return std::tuple(s.stop, s.start, s.label); };
    std::ranges::sort(events, {}, key);
    events.erase(std::ranges::unique(events, {}, key).begin(), events.end());
    return events;
  }

  void add_frame(Index t) {
    for (Index k = 0; k < classes_; ++k) {
      frame_sums_[k] += utility_.frame_utility * posteriors_[t * classes_ + k];
    }
  }

  void try_as_last(const Segment& event) {
    const Prefix& before = entering_[row_of_cut_[std::max<Index>(event.start, 0)] + event.label];
    Prefix& best = ending_[event.label];
    const double if_missed = before.utility - utility_.event_cost;
    if (if_missed + 1 <= best.utility) return;  // even a sure hit would not do
    if (const double total = if_missed + hit_probability(event); total > best.utility) {
      best = {total, std::ssize(links_)};
      links_.push_back({event, before.last});
    }
  }

  // Notes, for each class, the best prefix that an event of it may follow from frame t on.
  void cut_at(Index t) {
    const Index row = row_of_cut_[t] = std::ssize(entering_), best = leader();
    entering_.resize(row + classes_);
    for (Index k = 0; k < classes_; ++k) {
      Index source = utility_.allowed[best * classes_ + k] ? best : -1;
      for (Index j = 0; j < classes_ && source != best; ++j) {
        if (utility_.allowed[j * classes_ + k] && (source < 0 || total(j) > total(source)))
          source = j;
      }
      if (source >= 0) entering_[row + k] = {total(source) - frame_sums_[k], ending_[source].last};
    }
  }

  // The utility up to now of the best prefix that ends with class k.
  double total(Index k) const { return ending_[k].utility + frame_sums_[k]; }

  Index leader() const {
    Index best = 0;
    for (Index k = 1; k < classes_; ++k) best = total(k) > total(best) ? k : best;
    return best;
  }

  // The share of the other draws with an event that shares half of its union with this one.
  double hit_probability(const Segment& event) {
    // Any such event holds this one's middle.
    const Index middle = std::max<Index>((event.start + event.stop) / 2, 0);
    Index hits = -1;
    for (Index n = 0; n < std::ssize(paths_); ++n) {
      const Segment* other = &paths_[n][cursors_[n]];
      while (other->stop <= middle) ++other;
      while (other->start > middle) --other;
      cursors_[n] = other - paths_[n].data();
      const Index shared = std::min(event.stop, other->stop) - std::max(event.start, other->start);
      const Index either = std::max(event.stop, other->stop) - std::min(event.start, other->start);
      hits += (other->label == event.label) & (2 * shared >= either);
    }
    return double(hits) / double(std::max<Index>(std::ssize(paths_) - 1, 1));
  }

  Path trace(Index link, Index stop) const {
    Path events;
    for (; link >= 0; link = links_[link].previous) {
      events.push_back({links_[link].event.start, stop, links_[link].event.label});
      stop = events.back().start;
    }
    std::reverse(events.begin(), events.end());
    for (Index n = 1; n < std::ssize(events); ++n) settle(events[n - 1], events[n]);
    return events;
  }

  // A drawn boundary is only near the best one: move it to where most frames are right.
  void settle(Segment& earlier, Segment& later) const {
    const Index room =
        std::min(earlier.stop - std::max<Index>(earlier.start, 0), later.stop - later.start) / 4;
    const auto lead = [&](Index t) {
      const float* row = posteriors_ + t * classes_;
      return double(row[earlier.label]) - row[later.label];
    };
    Index best = later.start;
    double top = 0, gain = 0;
    for (Index t = later.start; t < later.start + room; ++t) {
      if ((gain += lead(t)) > top) top = gain, best = t + 1;
    }
    gain = 0;
    for (Index t = later.start - 1; t >= later.start - room; --t) {
      if ((gain -= lead(t)) > top) top = gain, best = t;
    }
    earlier.stop = later.start = best;
  }

  const Utility& utility_;
  const Index classes_;
  const std::vector<Path>& paths_;
  const float* posteriors_;
  std::vector<Index> cursors_;      // for each path, the event that was last looked at
  std::vector<double> frame_sums_;  // for each class, frame_utility times its posteriors so far
  std::vector<Prefix> ending_;      // for each class, the best that ends with it
  std::vector<Prefix> entering_;    // cuts x classes
  std::vector<Index> row_of_cut_;   // for each frame that is a cut, its first entry in `entering_`
  std::vector<Link> links_;
};

}  // namespace adahmm
