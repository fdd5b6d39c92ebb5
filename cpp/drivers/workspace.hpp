// One thread's scratch space, and the passage between emissions' rows and the chain's.
#pragma once

#include "emissions/emissions.hpp"
#include "recursions/recursion.hpp"

namespace adahmm {

class Workspace {
 public:
  Workspace(const Emissions& emissions, const Chain& chain)
      : stride(chain.stride()),
        emission_stride(round_up(emissions.states, kLanes)),
        shared(stride, 0.0),
        chain_(chain),
        data_(emissions.data),
        scorer_(emissions.scorer()) {}

  // A row of log-likelihoods for each frame, with one for each state of the chain.
  double* score(Spans spans, bool keep) {
    const Index frames = count_frames(spans);
    double* rows = rows_.reserve(frames * stride);
    double* scores = chain_.columns.empty() ? rows : by_emission_.reserve(frames * emission_stride);
    scorer_->score(spans, scores, emission_stride, keep);
    if (chain_.known) keep_known(spans, scores);
    for (Index t = 0; scores != rows && t < frames; ++t) {
      double* row = rows + t * stride;
      Doubles(-kInfinity).store(row + stride - kLanes);
      for (const Index column : chain_.columns) *row++ = scores[t * emission_stride + column];
    }
    return rows;
  }

  // Rows of states' probabilities, with those of states that share an emission added up.
  const double* by_emission(const double* rows, Index frames) {
    if (chain_.columns.empty()) return rows;
    double* totals = by_emission_.reserve(frames * emission_stride);
    std::fill_n(totals, frames * emission_stride, 0.0);
    for (Index t = 0; t < frames; ++t) {
      const double* row = rows + t * stride;
      for (const Index column : chain_.columns) totals[t * emission_stride + column] += *row++;
    }
    return totals;
  }

  // Adds the emissions' statistics, once the rows last scored have been turned into posteriors.
  void accumulate(Spans spans) {
    scorer_->accumulate(spans, by_emission(rows_.data(), count_frames(spans)), emission_stride,
                        sums);
  }

  // Gives the trellis the span's transitions, if they vary. With `reversed`, time runs back.
  void load_moves(Span span, bool reversed) {
    if (!chain_.moves) return;
    chain_.moves->write(span, trellis.moves);
    for (Index n = 0; reversed && n < chain_.slots; ++n) {
      std::reverse(&trellis.moves(n, 0) + 1, &trellis.moves(n, 0) + span.frames());
    }
  }

  // Queues a piece, to be run from the log weights `entry`. If another piece follows, the last
  // row's emission is moved to `shared`, so that the exit becomes that piece's entry.
  void queue(double* rows, Index frames, const double* entry, bool continues,
             std::vector<double>* notes = nullptr) {
    if (continues) {
      double* last = rows + (frames - 1) * stride;
      std::copy_n(last, stride, shared.data());
      std::fill_n(last, chain_.states, 0.0);
    }
    add_row(rows, entry, stride);
    queued_.push_back({rows, frames, nullptr, notes});
  }

  // Runs forward over what was queued. An impossible run's exit is minus infinity.
  Runs run(const Recursion& recursion) {
    runs_.clear();
    runs_.swap(queued_);
    double* exits = exits_.reserve(std::ssize(runs_) * stride);
    for (Run& one : runs_) one.exit = std::exchange(exits, exits + stride);
    recursion.forward(runs_, trellis);
    for (const Run& one : runs_) {
      if (!one.is_possible()) std::fill_n(one.exit, stride, -kInfinity);
    }
    return runs_;
  }

  const Index stride, emission_stride;
  Buffer<double> shared;
  Trellis trellis;
  Sums sums;

 private:
  void keep_known(Spans spans, double* row) const {
    for (const Span& span : spans) {
      const Index* known = chain_.known + data_.offsets[span.sequence];
      for (Index t = span.begin; t < span.end; ++t, row += emission_stride) {
        for (Index s = 0; known[t] >= 0 && s < emission_stride; ++s) {
          if (s != known[t]) row[s] = -kInfinity;
        }
      }
    }
  }

  const Chain& chain_;
  const Sequences& data_;
  std::unique_ptr<Scorer> scorer_;
  Buffer<double> rows_, by_emission_, exits_;
  std::vector<Run> queued_, runs_;
};

}  // namespace adahmm
