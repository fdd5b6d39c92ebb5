// Emissions for the best path alone, which are worked out only for the states that may be on it.
//
// Where every transition is possible, a state that trails the leader by more than any transition
// can make up is on no best path, and minus infinity will do for its score. An upper bound is
// enough to show that. How a piece is entered is not known here, so each state's lead is carried
// as an interval, which shrinks to a point within a few frames.
#pragma once

#include "base/parallel.hpp"
#include "emissions/emissions.hpp"
#include "recursions/transitions.hpp"

namespace adahmm {

class ScreenedEmissions : public Emissions {
 public:
  static bool suit(const Emissions& emissions, const Chain& chain) {
    const auto is_finite = [](const Edge& edge) { return std::isfinite(edge.log); };
    return emissions.has_bounds() && chain.states >= 2 * kStatesPerScore && chain.is_full() &&
           !chain.moves && !chain.known && chain.columns.empty() &&
           std::ranges::all_of(chain.edges, is_finite);
  }

  ScreenedEmissions(const Emissions& emissions, const Chain& chain)
      : Emissions(emissions.data, emissions.states),
        exact_(emissions),
        logs_(dense_matrix(chain, false, -kInfinity, [](Doubles logs) { return logs; })) {
    const auto logs =
        Eigen::Map<const Matrix>(logs_.data(), states, chain.stride()).leftCols(states);
    strongest_ = logs.maxCoeff();
    weakest_ = logs.rowwise().minCoeff();
  }

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }
  double cycles() const override { return exact_.cycles(); }

 private:
  // Screening stops for the rest of a span once it has needed more than one score in this many.
  static constexpr Index kStatesPerScore = 10;
  // That wastes a block of bounds, which a shorter span would feel.
  static constexpr Index kShortest = 3 * kBlock;
  static constexpr double kSlack = 1e-6;  // in nats, far above the rounding of a path's score

  class Worker : public Scorer {
   public:
    explicit Worker(const ScreenedEmissions& emissions)
        : owner_(emissions),
          states_(emissions.states),
          stride_(round_up(states_, kLanes)),
          scorer_(emissions.exact_.scorer()),
          least_(stride_),
          most_(stride_) {}

    // Rows must be whole vectors.
    void score(Spans spans, double* rows, Index stride, bool) override {
      const auto is_long = [](const Span& span) { return span.frames() >= kShortest; };
      if (std::ranges::none_of(spans, is_long)) return scorer_->score(spans, rows, stride, false);
      for (const Span& span : spans) {
        const Index done = is_long(span) ? screen(span, rows) : 0;
        const Span rest{span.sequence, span.begin + done, span.end};
        if (rest.frames() > 0) scorer_->score({&rest, 1}, rows + done * stride, stride, false);
        rows += span.frames() * stride;
      }
    }

   private:
    // A state that is still in the running, and by how much its best path beats the leader's.
    struct Rival {
      Index state;
      double least, most;
    };

    // Returns the number of rows that it has written.
    Index screen(Span span, double* row) {
      if (!bounder_) bounder_ = owner_.exact_.bounder();
      // The first frames need more scores, until the intervals have shrunk.
      Index allowance = 3 * states_ * kStatesPerScore;
      for (Index t = 0; t < span.frames(); ++t, row += stride_) {
        if (allowance < 0) return t;
        if (t % kBlock == 0) {
          check_interrupt();
          const Span block{span.sequence, span.begin + t,
                           std::min(span.begin + t + kBlock, span.end)};
          if (!bounder_->bound(block, row, stride_)) return t;
        }
        if (t == 0) {
          open(row);
        } else {
          allowance += states_ - kStatesPerScore * choose_rivals(t % kBlock, row);
          advance();
        }
      }
      return span.frames();
    }

    // Any state may lead at the first frame.
    void open(double* row) {
      for (Index s = 0; s < states_; ++s) row[s] = bounder_->score(0, s);
      least_.setConstant(owner_.weakest_.minCoeff());
      most_.setConstant(owner_.strongest_);
    }

    // Turns a row of bounds into scores, and returns how many it worked out.
    Index choose_rivals(Index t, double* row) {
      const Index leader = largest_sum(least_.data(), row, stride_);
      Index count = 1;
      const double score = bounder_->score(t, leader);
      const double least = least_[leader] + score, most = most_[leader] + score;
      const double bar = least + owner_.weakest_[leader] - owner_.strongest_ - kSlack;
      rivals_.assign(1, {leader, 0, 0});
      row[leader] = -kInfinity;
      for (Index first = 0; first < stride_; first += kLanes) {
        if ((Doubles::load(&most_[first]) + Doubles::load(row + first)).largest() < bar) {
          Doubles(-kInfinity).store(row + first);
          continue;
        }
        for (Index s = first; s < first + kLanes; ++s) {
          if (most_[s] + row[s] >= bar) row[s] = bounder_->score(t, s), ++count;
          if (most_[s] + row[s] >= bar) {
            rivals_.push_back({s, least_[s] + row[s] - most, most_[s] + row[s] - least});
          } else {
            row[s] = -kInfinity;
          }
        }
      }
      row[leader] = score;
      return count;
    }

    void advance() {
      for (Index j = 0; j < stride_; j += kLanes) {
        Doubles least = -kInfinity, most = -kInfinity;
        for (const Rival& rival : rivals_) {
          const Doubles logs = Doubles::load(&owner_.logs_[rival.state * stride_ + j]);
          least = MaxPlus::fold(rival.least, logs, least);
          most = MaxPlus::fold(rival.most, logs, most);
        }
        least.store(&least_[j]);
        most.store(&most_[j]);
      }
    }

    const ScreenedEmissions& owner_;
    const Index states_, stride_;
    std::unique_ptr<Scorer> scorer_;
    std::unique_ptr<Bounder> bounder_;
    std::vector<Rival> rivals_;
    // The best path into each state, before its emission, less the last leader's.
    Eigen::ArrayXd least_, most_;
  };

  const Emissions& exact_;
  Buffer<double> logs_;
  double strongest_;         // of all transitions
  Eigen::VectorXd weakest_;  // of those from each state
};

}  // namespace adahmm
