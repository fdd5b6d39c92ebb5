// What the simpler families share: a block of their columns at a time, checked and in double.
#pragma once

#include "base/multiply.hpp"
#include "emissions/families.hpp"

namespace adahmm {

using Row = Eigen::Array<double, 1, kBlock>;
using Block = Eigen::Array<double, Eigen::Dynamic, kBlock, Eigen::RowMajor>;

// A support says which values are possible. Each includes 0.
struct Reals {
  static bool holds(double x) { return std::abs(x) < 1e150; }
  static constexpr const char* kExpected = kMustBeFinite;
};

class TabledEmissions : public Emissions {
 public:
  TabledEmissions(const Columns& own_columns, Table parameters)
      : Emissions(own_columns.data, parameters.states),
        columns(own_columns),
        table(parameters),
        stride(round_up(states, kLanes)) {}

  double cycles() const override { return static_cast<double>(columns.size() * (10 + states)); }

  const Columns columns;
  const Table table;
  const Index stride;

 protected:
  // States x `count`, from sums that are laid out as count x stride.
  Matrix by_state(const Tally& sums, Index count) const {
    return Matrix::NullaryExpr(states, count,
                               [&](Index s, Index k) { return sums[k * stride + s]; });
  }
};

template <class Support>
class BlockScorer : public Scorer {
 public:
  void score(Spans spans, double* rows, Index row_stride, bool) final {
    for (cutter_.start(spans); (frames = cutter_.next()) > 0; rows += frames * row_stride) {
      load(true);
      double* padded = row_stride == stride ? rows : spare_.reserve(kBlock * stride);
      score_block(padded);
      if (padded == rows) {
        double* last = rows + stride - kLanes;
        for (Index t = 0; t < frames; ++t) add_row(last + t * stride, padding_, kLanes);
      } else {
        for (Index t = 0; t < frames; ++t)
          std::copy_n(padded + t * stride, states, rows + t * states);
      }
    }
  }

  void accumulate(Spans spans, const double* rows, Index, Sums& sums) final {
    for (cutter_.start(spans); (frames = cutter_.next()) > 0; rows += frames * stride) {
      load(false);
      add_block(rows, sums.emissions);
    }
  }

 protected:
  explicit BlockScorer(const TabledEmissions& emissions)
      : columns(emissions.columns),
        states(emissions.states),
        stride(emissions.stride),
        values(columns.size(), kBlock),
        seen(columns.size(), kBlock) {
    for (Index n = 0; n < kLanes; ++n) padding_[n] = stride - kLanes + n < states ? 0 : -kInfinity;
  }

  // Writes frames x stride log-likelihoods. The padding may be any finite number.
  virtual void score_block(double* rows) = 0;
  // Adds the statistics, given frames x stride weights.
  virtual void add_block(const double* rows, Tally& sums) = 0;

  // For a family that runs its lanes over frames: score(s) is a Row for each state.
  template <class Score>
  void score_each_state(double* rows, Score score) {
    by_state_.setZero(stride, kBlock);
    for (Index s = 0; s < states; ++s) by_state_.row(s) = score(s);
    transpose(by_state_.data(), kBlock, stride, frames, rows, stride);
  }

  // The weights as states x kBlock, with zeros past the last frame.
  const Block& weights_by_state(const double* rows) {
    by_state_.setZero(states, kBlock);
    transpose(rows, stride, frames, states, by_state_.data(), kBlock);
    return by_state_;
  }

  // Column d, `lag` frames back. `is_seen` is 0 where it is missing, or past the last frame, and
  // the value there is 0 too.
  void read(Index d, Index lag, double* value, double* is_seen) const {
    columns.copy(cutter_.block(), d, lag, value);
    std::fill(value + frames, value + kBlock, std::numeric_limits<double>::quiet_NaN());
    for (Index t = 0; t < kBlock; ++t) {
      const double x = value[t];
      is_seen[t] = x == x ? 1.0 : 0.0;
      value[t] = x == x ? x : 0.0;
    }
  }

  const Columns& columns;
  const Index states, stride;
  Index frames = 0;
  Block values, seen;  // each column, as `read` gives it

 private:
  void load(bool checks) {
    check_interrupt();
    for (Index d = 0; d < columns.size(); ++d) read(d, 0, &values(d, 0), &seen(d, 0));
    if (!checks) return;
    Index valid = 0;
    for (const double value : std::span(values.data(), values.size()))
      valid += Support::holds(value);
    if (valid == values.size()) return;
    const auto is_valid = [](double x, Index) { return std::isnan(x) || Support::holds(x); };
    columns.require(cutter_.block(), is_valid, Support::kExpected);
  }

  BlockCutter cutter_;
  Block by_state_;
  Buffer<double> spare_;
  double padding_[kLanes];
};

}  // namespace adahmm
