// The events that most draws from the posterior agree on.
//
// The likeliest path leaves out every doubtful short event, and the likeliest class of each frame
// flickers. This instead maximises the expected number of events that overlap a true one.
#pragma once

#include <tuple>

#include "events/draws.hpp"

namespace adahmm {

struct ConsensusRules {
  Index classes;
  const bool* allowed;  // classes x classes: which may follow which
  double least_chance;  // an event is worth its chance of being right, less this
  double frame_worth;   // and this for each right frame
};

class Consensus {
 public:
  Consensus(const ConsensusRules& rules, const std::vector<Path>& paths, const float* posteriors)
      : rules_(rules), paths_(paths), posteriors_(posteriors), cursors_(paths.size(), 0) {}

  Path choose() {
    Path candidates;
    for (const Path& path : paths_) candidates.insert(candidates.end(), path.begin(), path.end());
    const auto key = [](const Segment& s) { return std::tuple(s.stop, s.start, s.label); };
    std::sort(candidates.begin(), candidates.end(),
              [&](auto& a, auto& b) { return key(a) < key(b); });
    candidates.erase(std::unique(candidates.begin(), candidates.end(),
                                 [&](auto& a, auto& b) { return key(a) == key(b); }),
                     candidates.end());

    // For each class, the best list of events that ends with it, which may be drawn out to any
    // later cut. Worths are kept less their class's running sum, so they stay put meanwhile.
    const Index classes = rules_.classes;
    struct Best {
      double worth = -kInfinity;
      Index link = -1;
    };
    std::vector<Best> best(classes), entries(classes, Best{0, -1});  // entries: cuts x classes
    std::vector<Index> cut_of(candidates.back().stop + 1, 0);
    std::vector<std::pair<Segment, Index>> links;
    std::vector<double> sums(classes, 0);
    Index t = 0;
    for (auto next = candidates.begin(); next != candidates.end();) {
      for (; t < next->stop; ++t) {
        for (Index k = 0; k < classes; ++k)
          sums[k] += rules_.frame_worth * posteriors_[t * classes + k];
      }
      for (; next != candidates.end() && next->stop == t; ++next) {
        const Best& entry = entries[cut_of[std::max<Index>(next->start, 0)] + next->label];
        const double worth = entry.worth - rules_.least_chance;
        if (worth + 1 <= best[next->label].worth) continue;
        if (const double total = worth + chance(*next); total > best[next->label].worth) {
          best[next->label] = {total, std::ssize(links)};
          links.emplace_back(*next, entry.link);
        }
      }
      cut_of[t] = std::ssize(entries);
      entries.resize(entries.size() + classes);
      Best* now = &entries[cut_of[t]];
      const auto is_better = [&](Index a, Index b) {
        return best[a].worth + sums[a] > best[b].worth + sums[b];
      };
      Index leader = 0;
      for (Index k = 1; k < classes; ++k) leader = is_better(k, leader) ? k : leader;
      for (Index k = 0; k < classes; ++k) {
        Index source = rules_.allowed[leader * classes + k] ? leader : -1;
        for (Index j = 0; j < classes && source != leader; ++j) {
          if (rules_.allowed[j * classes + k] && (source < 0 || is_better(j, source))) source = j;
        }
        if (source >= 0) now[k] = {best[source].worth + sums[source] - sums[k], best[source].link};
      }
      if (next == candidates.end()) return trace(links, best[leader].link, t);
    }
    return {};
  }

 private:
  // The share of the other draws with an event that shares half of its union with this one.
  double chance(const Segment& event) {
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

  Path trace(const std::vector<std::pair<Segment, Index>>& links, Index link, Index stop) const {
    Path events;
    for (; link >= 0; link = links[link].second) {
      events.push_back({links[link].first.start, stop, links[link].first.label});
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
      const float* row = posteriors_ + t * rules_.classes;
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

  const ConsensusRules& rules_;
  const std::vector<Path>& paths_;
  const float* posteriors_;
  std::vector<Index> cursors_;
};

}  // namespace adahmm
