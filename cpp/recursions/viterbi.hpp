// The best path, in logarithms.
//
// The forward pass keeps scores and no back-pointers. Working out the one pointer per frame that
// the path needs is far cheaper than recording one for every state.
#pragma once

#include <span>

#include "recursions/recursion.hpp"

namespace adahmm {

class Viterbi : public Decoder {
 public:
  explicit Viterbi(const Chain& chain)
      : Decoder(chain), panels_(chain, false), arrival_ends_(states + 1) {
    chain.each_edge(true, [&](const Edge& edge) {
      arrivals_.push_back({edge.target, edge.slot, edge.log});
      ++arrival_ends_[edge.source + 1];
    });
    std::partial_sum(arrival_ends_.begin(), arrival_ends_.end(), arrival_ends_.begin());
    if (chain.moves || 2 * panels_.entries() * kLanes < states * stride) return;
    dense_ = dense_matrix(chain, false, -kInfinity, [](Doubles logs) { return logs; });
    if (states >= 24 && chain.is_full()) {
      const auto matrix = Eigen::Map<const Matrix>(dense_.data(), states, stride).leftCols(states);
      strongest_ = matrix.rowwise().maxCoeff();
      weakest_.setZero(stride);
      weakest_.head(states) = matrix.rowwise().minCoeff();
      into_ = dense_matrix(chain, true, -kInfinity, [](Doubles logs) { return logs; });
    }
  }

  double cycles() const override { return static_cast<double>(40 + panels_.entries()); }

  // Leaves in `rows` the score of the best path into each state.
  void forward(Runs runs, Trellis& trellis) const override {
    if (dense_.data() == nullptr) {
      runs[0].outcome = run(runs[0], [&](Index t, const double* from, auto sink) {
        sparse_step(from,
                    chain.moves ? panels_.logs_at(trellis.moves, t, trellis.step_logs)
                                : panels_.logs.data(),
                    sink);
      });
      return;
    }
    std::vector<Index> rivals(strongest_.size());
    runs[0].outcome = run(runs[0], [&](Index t, const double* from, auto sink) {
      if (rivals.empty() || !pruned_step(from, rivals.data(), sink)) {
        dense_step<MaxPlus>(t, from, dense_.data(), states, sink);
      }
    });
  }

  void trace_back(Runs runs, Trellis& trellis) const override {
    const double* rows = runs[0].rows;
    Index *path = runs[0].path, state = runs[0].last_state;
    const Matrix* moves = chain.moves ? &trellis.moves : nullptr;
    if (into_.data() != nullptr) {
      for (Index t = runs[0].frames - 2; t >= 0; --t) {
        path[t] = state = largest_sum(rows + t * stride, &into_[state * stride], stride);
      }
      return;
    }
    // While the path stays in one state, a frame need not wait for the one after it.
    for (Index t = runs[0].frames - 2; t >= 0; state = path[t + 1]) {
      const std::span arrivals(arrivals_.data() + arrival_ends_[state],
                               arrivals_.data() + arrival_ends_[state + 1]);
      Index source;
      do {
        source = state;
        double best = -kInfinity;
        for (const Arrival& edge : arrivals) {
          const double weight = moves ? (*moves)(edge.slot, t + 1) : edge.log;
          const double score = rows[t * stride + edge.source] + weight;
          if (score > best) best = score, source = edge.source;
        }
        path[t--] = source;
      } while (source == state && t >= 0);
    }
  }

 private:
  // An outlier frame can make scores so large that later frames would be lost in their rounding.
  static constexpr double kLargestScore = 1e4;

  struct Arrival {
    Index source, slot;
    double log;
  };

  template <class Sink>
  ADAHMM_INLINE void sparse_step(const double* from, const double* logs, Sink sink) const {
    const Index* sources = panels_.sources.data();
    for (Index j = 0, n = 0; j < stride; j += kLanes) {
      Doubles best = -kInfinity;
      for (const Index end = panels_.ends[j / kLanes]; n < end; ++n) {
        best = MaxPlus::fold(from[sources[n]], Doubles::load(logs + n * kLanes), best);
      }
      sink(j, best);
    }
  }

  // A source cannot win any target if its strongest transition loses to the leader's weakest.
  // Few sources are ever that close to the leader, and skipping the rest changes no score.
  // Returns false, having done nothing, where too many are.
  template <class Sink>
  ADAHMM_INLINE bool pruned_step(const double* from, Index* rivals, Sink sink) const {
    const Index leader = largest_sum(from, weakest_.data(), stride);
    const double bar = from[leader] + weakest_[leader];
    Index count = 0;
    for (Index i = 0; i < states; ++i) {
      rivals[count] = i;
      count += from[i] + strongest_[i] >= bar;
    }
    if (6 * count > states) return false;
    for (Index j = 0; j < stride; j += kLanes) {
      Doubles best = -kInfinity;
      for (const Index i : std::span(rivals, count)) {
        best = MaxPlus::fold(from[i], Doubles::load(&dense_[i * stride + j]), best);
      }
      sink(j, best);
    }
    return true;
  }

  template <class Step>
  Outcome run(const Run& piece, Step step) const {
    const Index width = stride, frames = piece.frames, mask = interrupt_mask();
    double *rows = piece.rows, *exit = piece.exit, gain = 0;
    for (Index t = 0; t < frames; ++t) {
      if ((t & mask) == mask) check_interrupt();
      double* row = rows + t * width;
      if (t > 0) {
        step(t, row - width, [=](Index j, Doubles best) ADAHMM_INLINE_LAMBDA {
          (best + Doubles::load(row + j)).store(row + j);
        });
      }
      const double top = row_max(row, width);
      if (std::abs(top) > kLargestScore) {
        if (top == -kInfinity) return {-kInfinity, t};
        scale_row(row, row, width, 1, -top);
        gain += top;
      }
    }
    std::copy_n(rows + (frames - 1) * width, width, exit);
    return conclude(exit, width, gain);
  }

  Panels panels_;
  Eigen::VectorXd strongest_, weakest_;  // of each source; empty unless pruning can pay
  Buffer<double> dense_;                 // empty where the panels are faster
  Buffer<double> into_;                  // its transpose, where pruning can pay
  std::vector<Arrival> arrivals_;        // grouped by target
  std::vector<Index> arrival_ends_;      // of each target's group
};

}  // namespace adahmm
