// Jobs in which frames are independent: emission scores, and everything about a plain mixture.
#pragma once

#include "base/exponential.hpp"
#include "base/parallel.hpp"
#include "emissions/emissions.hpp"

namespace adahmm {

struct FrameWorkspace {
  std::unique_ptr<Scorer> scorer;
  std::vector<Span> spans;
  Buffer<double> rows;
  Sums sums;
};

// Scores each block, and calls use(first frame, frames, rows, workspace) while it is in cache.
template <class Use>
Sums each_scored_block(const Emissions& emissions, Index stride, bool keep, Threads threads,
                       Use use) {
  const Index frames = emissions.data.frames();
  const Index task_frames = kBlock * std::clamp<Index>(frames / (64 * kBlock), 4, 64);
  PerThread<FrameWorkspace> workspaces(threads, [&] {
    auto work = std::make_unique<FrameWorkspace>();
    work->scorer = emissions.scorer();
    work->rows.reserve(kBlock * stride);
    return work;
  });
  OrderedTotal total;
  const double cycles = emissions.cycles() * static_cast<double>(frames);
  parallel_for(divide_up(frames, task_frames), cycles, threads, [&](Index task, int thread) {
    FrameWorkspace& work = workspaces[thread];
    const Index end = std::min(frames, (task + 1) * task_frames);
    for (Index first = task * task_frames; first < end; first += kBlock) {
      const Index count = std::min(kBlock, end - first);
      emissions.data.locate(first, first + count, work.spans);
      work.scorer->score(work.spans, work.rows.data(), stride, keep);
      use(first, count, work.rows.data(), work);
    }
    if (keep) total.add(task, work.sums);
  });
  return total.take();
}

// Writes frames x states log-likelihoods.
inline void score_frames(const Emissions& emissions, Threads threads, double* out) {
  const Index states = emissions.states;
  each_scored_block(emissions, states, false, threads,
                    [&](Index first, Index count, const double* rows, FrameWorkspace&) {
                      std::copy_n(rows, count * states, out + first * states);
                    });
}

// Treats the states as the parts of one mixture with the given log weights. Writes each frame's
// likeliest part, and the parts' posteriors unless `posteriors` is null.
inline void assign_frames(const Emissions& emissions, std::vector<double> log_weights,
                          Threads threads, Index* best, double* posteriors) {
  const Index parts = emissions.states, stride = round_up(parts, kLanes);
  log_weights.resize(stride);
  each_scored_block(emissions, stride, false, threads,
                    [&](Index first, Index count, double* row, FrameWorkspace&) {
                      for (Index t = first; t < first + count; ++t, row += stride) {
                        add_row(row, log_weights.data(), stride);
                        const double top = row_max(row, stride);
                        best[t] = std::find(row, row + parts, top) - row;
                        if (posteriors == nullptr) continue;
                        softmax_row(row, stride, top, 1);
                        std::copy_n(row, parts, posteriors + t * parts);
                      }
                    });
}

// The statistics of frames whose frames x states weights are known.
inline Sums weighted_sums(const Emissions& emissions, const double* weights, Threads threads) {
  const Index states = emissions.states, stride = round_up(states, kLanes);
  return each_scored_block(emissions, stride, true, threads,
                           [&](Index first, Index count, double* rows, FrameWorkspace& work) {
                             std::fill_n(rows, count * stride, 0.0);
                             for (Index t = 0; t < count; ++t) {
                               std::copy_n(weights + (first + t) * states, states,
                                           rows + t * stride);
                             }
                             work.scorer->accumulate(work.spans, rows, stride, work.sums);
                           });
}

// The E-step of a one-state model. `weights` has one per frame, or is null. Adds the weighted
// log-likelihood to `log_likelihood`.
inline Sums mixture_sums(const Emissions& emissions, const double* weights, Threads threads,
                         double& log_likelihood) {
  std::vector<double> by_block(divide_up(emissions.data.frames(), kBlock));
  Sums sums = each_scored_block(emissions, 1, true, threads,
                                [&](Index first, Index count, double* rows, FrameWorkspace& work) {
                                  double total = 0;
                                  for (Index t = 0; t < count; ++t) {
                                    const double weight = weights ? weights[first + t] : 1;
                                    if (weight != 0) total += weight * rows[t];
                                    rows[t] = weight;
                                  }
                                  by_block[first / kBlock] = total;
                                  work.scorer->accumulate(work.spans, rows, 1, work.sums);
                                });
  for (double part : by_block) log_likelihood += part;
  return sums;
}

}  // namespace adahmm
