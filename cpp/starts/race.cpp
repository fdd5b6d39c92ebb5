#include "starts/race.hpp"

#include <array>

#include "base/exponential.hpp"

namespace adahmm {
namespace {

static_assert(kRivals % kLanes == 0);

// A row for each frame of the data, which holds the emissions' scores and then the states' weights.
class Table {
 public:
  Table(const Emissions& emissions, Threads threads)
      : emissions_(emissions),
        threads_(threads),
        ranges_(std::clamp<Index>(emissions.data.frames() / kRangeFrames, 1, kMostRanges)) {
    rows_.reserve(emissions.data.frames() * emissions.states);
    each_range([&](Index task, Range& range, double* rows) {
      emissions.data.locate(first_frame(task), first_frame(task + 1), range.spans);
      range.scorer = emissions.scorer();
      range.scorer->score(range.spans, rows, emissions.states, true);
    });
  }

  double* row(Index frame) { return rows_.data() + frame * emissions_.states; }

  Sums accumulate() {
    OrderedTotal total;
    each_range([&](Index task, Range& range, double* rows) {
      Sums sums;
      range.scorer->accumulate(range.spans, rows, emissions_.states, sums);
      total.add(task, sums);
    });
    return total.take();
  }

 private:
  static constexpr Index kRangeFrames = 512, kMostRanges = 8;
  struct Range {
    std::vector<Span> spans;
    std::unique_ptr<Scorer> scorer;
  };

  Index first_frame(Index task) const {
    return emissions_.data.frames() * task / std::ssize(ranges_);
  }

  template <class Use>
  void each_range(Use use) {
    const double cycles = emissions_.cycles() * static_cast<double>(emissions_.data.frames());
    parallel_for(std::ssize(ranges_), cycles, threads_,
                 [&](Index task, int) { use(task, ranges_[task], row(first_frame(task))); });
  }

  const Emissions& emissions_;
  Threads threads_;
  Buffer<double> rows_;
  std::vector<Range> ranges_;
};

// `Count` vectors, which can stay in registers; or any number, if it is 0.
template <int Count>
auto vectors(Index count) {
  if constexpr (Count > 0) {
    std::array<Doubles, Count> values;
    values.fill(0.0);
    return values;
  } else {
    return Buffer<Doubles>(count, 0.0);
  }
}

Doubles gather(const double* from, Index step) {
  double lanes[kLanes];
  for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] = from[lane * step];
  return Doubles::load(lanes);
}

void scatter(Doubles values, double* to, Index step) {
  double lanes[kLanes];
  values.store(lanes);
  for (Index lane = 0; lane < kLanes; ++lane) to[lane * step] = lanes[lane];
}

// Scaled forward-backward for one vector of rivals, from `first` on. Leaves posteriors in `table`.
template <int States>
void smooth_lanes(const Sequences& data, Table& table, Index state_count, Index first,
                  RivalChains<const double> chains, const double* weights, double* log_likelihoods,
                  RivalChains<double> counts) {
  // With this floor on the transitions, so few steps between rescalings cannot underflow.
  constexpr double least = 1e-40;
  constexpr Index period = 4;
  const Index states = States ? States : state_count, stride = states * kRivals;
  const Index corner = first * states;
  auto moves = vectors<States * States>(states * states);
  auto taken = vectors<States * States>(states * states);
  auto ahead = vectors<States>(states), now = vectors<States>(states);
  auto start = vectors<States>(states), begun = vectors<States>(states);
  for (Index j = 0; j < states; ++j) {
    start[j] = max(gather(chains.starts + corner + j, states), least);
    for (Index i = 0; i < states; ++i) {
      moves[i * states + j] =
          max(gather(chains.transitions + i * stride + corner + j, states), least);
    }
  }

  Buffer<Doubles> trellis;
  Doubles log_likelihood = 0.0;
  for (Index n = 0; n < data.size(); ++n) {
    const Index frames = data.length(n);
    double* row = table.row(data.offsets[n]) + first;
    Doubles *filtered = trellis.reserve(frames * states), gain = 0.0;
    for (Index s = 0; s < states; ++s) ahead[s] = start[s];
    for (Index t = 0; t < frames; ++t, row += stride, filtered += states) {
      Doubles top = kNever, total = 0.0;
      for (Index s = 0; s < states; ++s) top = max(top, Doubles::load(row + s * kRivals));
      gain = gain + top;
      for (Index s = 0; s < states; ++s) {
        const Doubles likelihood = exp(max(Doubles::load(row + s * kRivals), kNever) - top);
        likelihood.store(row + s * kRivals);
        now[s] = ahead[s] * likelihood;
        total = total + now[s];
      }
      if ((frames - 1 - t) % period == 0) {
        const Doubles scale = Doubles(1.0) / total;
        gain = gain + log(total);
        for (Index s = 0; s < states; ++s) {
          now[s] = now[s] * scale;
          (Doubles::load(row + s * kRivals) * scale).store(row + s * kRivals);
        }
      }
      for (Index j = 0; j < states; ++j) {
        filtered[j] = now[j];
        ahead[j] = now[0] * moves[j];
        for (Index i = 1; i < states; ++i) {
          ahead[j] = multiply_add(now[i], moves[i * states + j], ahead[j]);
        }
      }
    }
    log_likelihood = multiply_add(gain, weights[n], log_likelihood);

    // From here, `ahead` is the weight of the later frames given each state.
    for (Index s = 0; s < states; ++s) ahead[s] = weights[n];
    for (Index t = frames - 1; t >= 0; --t) {
      row -= stride, filtered -= states;
      for (Index s = 0; s < states; ++s) {
        now[s] = Doubles::load(row + s * kRivals) * ahead[s];
        (filtered[s] * ahead[s]).store(row + s * kRivals);
      }
      for (Index i = 0; t > 0 && i < states; ++i) {
        ahead[i] = 0.0;
        for (Index j = 0, at = i * states; j < states; ++j, ++at) {
          ahead[i] = multiply_add(moves[at], now[j], ahead[i]);
          taken[at] = multiply_add(filtered[i - states], now[j], taken[at]);
        }
      }
    }
    for (Index s = 0; s < states; ++s) begun[s] = begun[s] + Doubles::load(row + s * kRivals);
  }

  log_likelihood.store(log_likelihoods + first);
  for (Index j = 0; j < states; ++j) {
    scatter(begun[j], counts.starts + corner + j, states);
    for (Index i = 0, at = j; i < states; ++i, at += states) {
      scatter(taken[at] * moves[at], counts.transitions + i * stride + corner + j, states);
    }
  }
}

}  // namespace

Sums expect_rivals(const Emissions& emissions, RivalChains<const double> chains,
                   const double* weights, Threads threads, double* log_likelihoods,
                   RivalChains<double> counts) {
  Table table(emissions, threads);
  const Index states = emissions.states / kRivals;
  // Vectors share cache lines, so more threads would gain nothing.
  parallel_for(kRivals / kLanes, 0, {1, false}, [&](Index vector, int) {
    with_fixed_size<4>(states, [&](auto size) {
      smooth_lanes<decltype(size)::value>(emissions.data, table, states, vector * kLanes, chains,
                                          weights, log_likelihoods, counts);
    });
  });
  return table.accumulate();
}

}  // namespace adahmm
