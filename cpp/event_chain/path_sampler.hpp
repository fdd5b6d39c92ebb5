// Draws paths from the posterior of a `StageChain`: backward filtering, forward sampling.
//
// A path in state i moves to j with a probability proportional to transition(i, j) * beta(j).
#pragma once

#include "base/random.hpp"
#include "event_chain/stage_chain.hpp"

namespace adahmm {

struct Segment {
  Index start, stop, label;
};
using Path = std::vector<Segment>;

class PathSampler {
 public:
  // Starts in the frame before `first`, where the class `ongoing` has lasted `age` frames.
  PathSampler(const StageChain& chain, Index count, const Doubles* belief,
              const BackwardMessage& first, Index ongoing, Index age)
      : chain_(chain), drawn_(count), paths_(count) {
    const Index classes = chain.classes;
    std::vector<double> weights(count > 0 ? chain.stages * classes : 0);
    double total = 0;
    for (Index n = 0; n < std::ssize(weights); ++n) {
      const Position position = at(n / classes, n % classes);
      total += weights[n] = lanes_of(belief)[position.state] * position.options(first).any;
    }
    for (Path& path : paths_) {
      Random& random = randoms_.emplace_back(0, positions_.size());
      const Index n =
          pick(std::ssize(weights), total * random.uniform(), [&](Index n) { return weights[n]; });
      positions_.push_back(at(n / classes, n % classes));
      path.push_back({n % classes == ongoing ? -age : 0, 0, n % classes});
    }
  }

  // Every frame takes one number from each generator, so a tiny change in the scores stays local.
  ADAHMM_INLINE void step(const BackwardMessage& now, Index t) {
    const Index count = std::ssize(positions_);
    for (Index n = 0; n < count; ++n) drawn_[n] = randoms_[n].uniform();
    for (Index n = 0; n < count; ++n) {
      Position& position = positions_[n];
      const auto [stays, goes_on, any] = position.options(now);
      const double drawn = drawn_[n] * any;
      if (drawn < stays) [[likely]] {
        continue;
      }
      position = drawn < goes_on ? at(position.stage + 1, position.label) : next_event(now, t, n);
    }
  }

  std::vector<Path> finish(Index frames) {
    for (Path& path : paths_) path.back().stop = frames;
    return std::move(paths_);
  }

 private:
  struct Position {
    Index stage, label, state;
    double stay, advance, exit;

    // The running total of the weights of staying, advancing and ending.
    struct Options {
      double stays, goes_on, any;
    };
    ADAHMM_INLINE Options options(const BackwardMessage& next) const {
      const double* future = lanes_of(next.future) + state;
      const double stays = stay * future[0], goes_on = stays + advance * future[kLanes];
      return {stays, goes_on, goes_on + exit * lanes_of(next.ended)[label]};
    }
  };

  Position at(Index stage, Index label) const {
    const Index state = chain_.state(stage, label);
    const auto of = [state](const Buffer<Doubles>& table) { return lanes_of(table.data())[state]; };
    return {stage, label, state, of(chain_.stay), of(chain_.advance), of(chain_.exit)};
  }

  // The first n below `count` at which the weights add up to `target`.
  template <class Weight>
  static Index pick(Index count, double target, Weight weight) {
    Index last = 0;
    for (Index n = 0; n < count; ++n) {
      if (weight(n) > 0) last = n;
      if ((target -= weight(n)) < 0) break;
    }
    return last;
  }

  Position next_event(const BackwardMessage& now, Index t, Index n) {
    Random random(Random(randoms_[n]).bits(), 0);
    const Index earlier = positions_[n].label, classes = chain_.classes;
    const double *entered = lanes_of(now.entered), *follows = lanes_of(chain_.successions.data());
    const Index label =
        pick(classes, lanes_of(now.ended)[earlier] * random.uniform(),
             [&](Index k) { return follows[StageChain::place(earlier, k, classes)] * entered[k]; });
    const Index first = chain_.state(0, label);
    const double *entry = lanes_of(chain_.entry.data()) + first,
                 *future = lanes_of(now.future) + first;
    const Index stage = pick(chain_.stages, entered[label] / *now.boundary * random.uniform(),
                             [&](Index s) { return entry[s * kLanes] * future[s * kLanes]; });
    Path& path = paths_[n];
    path.back().stop = t;
    if (t == 0) path.pop_back();
    path.push_back({t, 0, label});
    return at(stage, label);
  }

  const StageChain& chain_;
  std::vector<Position> positions_;
  std::vector<Random> randoms_;
  std::vector<double> drawn_;
  std::vector<Path> paths_;
};

}  // namespace adahmm
