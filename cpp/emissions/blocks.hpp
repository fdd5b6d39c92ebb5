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
      prefetcher_.follow(cutter_.block());
      prefetcher_.fetch(kLinesAhead);
      double* padded = row_stride == stride ? rows : spare_.reserve(kBlock * stride);
      score_block(padded);
      for (Index t = 0; padded != rows && t < frames; ++t)
        std::copy_n(padded + t * stride, states, rows + t * states);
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
        seen(columns.size(), kBlock),
        blank_row(stride, -kInfinity),
        prefetcher_(emissions.data) {
    std::fill_n(blank_row.data(), states, 0.0);
  }

  // Writes frames x stride log-likelihoods. The padding is minus infinity.
  virtual void score_block(double* rows) = 0;
  // Adds the statistics, given frames x stride weights.
  virtual void add_block(const double* rows, Tally& sums) = 0;

  // For a family that runs its lanes over frames: score(s) is a Row for each state.
  template <class Score>
  void score_each_state(double* rows, Score score) {
    if (scores_.size() == 0) scores_.setConstant(stride, kBlock, -kInfinity);
    for (Index s = 0; s < states; ++s) scores_.row(s) = score(s);
    transpose(scores_.data(), kBlock, stride, frames, rows, stride);
  }

  // The weights as stride x kBlock, with zeros past the last frame.
  const Block& weights_by_state(const double* rows) {
    weights_.resize(stride, kBlock);
    weights_.rightCols(kBlock - frames).setZero();
    transpose(rows, stride, frames, stride, weights_.data(), kBlock);
    return weights_;
  }

  // Column d, `lag` frames back. `is_seen` is 0 where it is missing, or past the last frame, and
  // the value there is 0 too.
  void read(Index d, Index lag, double* value, double* is_seen) const {
    columns.copy(cutter_.block(), d, lag, value);
    mark_gaps(value, is_seen);
  }

  const Columns& columns;
  const Index states, stride;
  Index frames = 0;
  bool has_gaps = false;
  Block values, seen;        // each column, as `read` gives it
  Buffer<double> blank_row;  // zeros, and then the padding

 private:
  static constexpr Index kLinesAhead = 64;  // the processor itself follows a longer stretch

  void mark_gaps(double* value, double* is_seen) const {
    std::fill(value + frames, value + kBlock, std::numeric_limits<double>::quiet_NaN());
    for (Index t = 0; t < kBlock; ++t) {
      const double x = value[t];
      is_seen[t] = x == x ? 1.0 : 0.0;
      value[t] = x == x ? x : 0.0;
    }
  }

  void load(bool checks) {
    check_interrupt();
    const Index size = columns.size();
    if (columns.is_whole() && size > 1) {
      transpose(columns.rows(cutter_.block(), spare_), size, frames, size, values.data(), kBlock);
    } else {
      for (Index d = 0; d < size; ++d) columns.copy(cutter_.block(), d, 0, &values(d, 0));
    }
    // Most blocks are full and have no gaps, like the one before, and then `seen` stays as it is.
    const bool is_full = frames == kBlock && !std::isnan(values.sum());
    has_gaps = false;
    for (Index d = 0; !(is_full && is_all_seen_) && d < size; ++d) {
      mark_gaps(&values(d, 0), &seen(d, 0));
      has_gaps |= seen.row(d).sum() < static_cast<double>(frames);
    }
    is_all_seen_ = is_full;
    if (!checks) return;
    Index valid = 0;
    for (const double value : std::span(values.data(), values.size()))
      valid += Support::holds(value);
    if (valid == values.size()) return;
    const auto is_valid = [](double x, Index) { return std::isnan(x) || Support::holds(x); };
    columns.require(cutter_.block(), is_valid, Support::kExpected);
  }

  BlockCutter cutter_;
  Prefetcher prefetcher_;
  bool is_all_seen_ = false;
  Block scores_, weights_;
  Buffer<double> spare_;
};

}  // namespace adahmm
