// What the simpler families share: a block of their columns at a time, checked and in double.
#pragma once

#include "base/multiply.hpp"
#include "emissions/families.hpp"

namespace adahmm {

using Row = Eigen::Array<double, 1, kBlock>;
using Block = Eigen::Array<double, Eigen::Dynamic, kBlock, Eigen::RowMajor>;

// A support says which values are possible. Each includes 0, and none NaN.
struct Reals {
  static bool holds(double x) { return std::abs(x) < 1e150; }
  static constexpr const char* kExpected = kMustBeFinite;
};

struct Sizes {
  static bool holds(double x) { return (x >= 0) & (x < 1e150); }
  static constexpr const char* kExpected = "Gamma takes finite values of at least 0";
};

class TabledEmissions : public Emissions {
 public:
  TabledEmissions(const Columns& own_columns, Table parameters)
      : Emissions(own_columns.data, parameters.states),
        columns(own_columns),
        table(parameters),
        stride(round_up(states, kLanes)) {}

  double cycles() const override { return static_cast<double>(columns.size() * (10 + states)); }

  Index kept_bytes() const override { return 8 * kept_rows(); }

  // How many values a scorer derives from each frame, and keeps for its statistics.
  virtual Index kept_rows() const { return 0; }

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
  void score(Spans spans, double* rows, Index row_stride, bool keep) final {
    const Index step = keep ? kept_size_ : 0;
    kept_ = all_kept_.reserve(step * (divide_up(count_frames(spans), kBlock) - 1) + kept_size_);
    had_gaps_.clear();
    for (cutter_.start(spans); (frames = cutter_.next()) > 0; kept_ += step) {
      check_interrupt();
      load();
      if (keep) had_gaps_.push_back(has_gaps);
      prefetcher.follow(cutter_.block());
      prefetcher.fetch(kLinesAhead);
      double* padded = row_stride == stride ? rows : spare_.reserve(kBlock * stride);
      score_block(padded);
      for (Index t = 0; padded != rows && t < frames; ++t)
        std::copy_n(padded + t * stride, states, rows + t * states);
      rows += frames * row_stride;
    }
  }

  void accumulate(Spans spans, const double* rows, Index, Sums& sums) final {
    kept_ = all_kept_.data();
    auto had_gaps = had_gaps_.begin();
    for (cutter_.start(spans); (frames = cutter_.next()) > 0; kept_ += kept_size_) {
      check_interrupt();
      has_gaps = *had_gaps++;
      add_block(rows, sums.emissions);
      rows += frames * stride;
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
        prefetcher(emissions.data),
        kept_size_(emissions.kept_rows() * kBlock) {
    std::fill_n(blank_row.data(), states, 0.0);
  }

  // Writes frames x stride log-likelihoods. The padding is minus infinity.
  virtual void score_block(double* rows) = 0;
  // Adds the statistics, given frames x stride weights. It has `kept`, or can `load` the values.
  virtual void add_block(const double* rows, Tally& sums) = 0;

  // Rows [first, first + count) of what is kept of this block.
  using Kept = Eigen::Map<Block, Eigen::Aligned64>;
  Kept kept(Index first, Index count) const { return {kept_ + first * kBlock, count, kBlock}; }

  // Sets `values`, `seen` and `has_gaps`.
  void load() {
    columns.read_block(cutter_.block(), values.data(), spare_);
    values.rightCols(kBlock - frames).setZero();
    has_gaps = !are_all_valid();
    if (has_gaps) {
      for (Index d = 0; d < columns.size(); ++d) mark_gaps(&values(d, 0), &seen(d, 0));
      seen_frames_ = 0;
      if (are_all_valid()) return;
      const auto is_valid = [](double x, Index) { return std::isnan(x) || Support::holds(x); };
      columns.require(cutter_.block(), is_valid, Support::kExpected);
    } else if (std::exchange(seen_frames_, frames) != frames) {
      seen.leftCols(frames).setOnes();
      seen.rightCols(kBlock - frames).setZero();
    }
  }

  // Once loaded, refuses a value of one column that lies outside a narrower support.
  template <class Narrower>
  void require(Index column) const {
    if (values.row(column).unaryExpr(&Narrower::holds).all()) return;
    const auto is_valid = [=](double x, Index d) {
      return d != column || std::isnan(x) || Narrower::holds(x);
    };
    columns.require(cutter_.block(), is_valid, Narrower::kExpected);
  }

  // For a family that runs its lanes over frames: score(to) writes states x kBlock.
  template <class Score>
  void score_states(double* rows, Score score) {
    if (scores_.size() == 0) scores_.setConstant(stride, kBlock, -kInfinity);
    score(scores_.data());
    transpose(scores_.data(), kBlock, stride, frames, rows, stride);
  }

  // The same, where score(s) is a Row for each state.
  template <class Score>
  void score_each_state(double* rows, Score score) {
    score_states(rows, [&](double* to) {
      for (Index s = 0; s < states; ++s) Row::Map(to + s * kBlock) = score(s);
    });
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
  Prefetcher prefetcher;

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

  bool are_all_valid() const {
    Index invalid = 0;
    for (const double x : std::span(values.data(), values.size())) invalid |= !Support::holds(x);
    return invalid == 0;
  }

  const Index kept_size_;
  BlockCutter cutter_;
  Index seen_frames_ = 0;  // if `seen` is that of a block without gaps
  std::vector<char> had_gaps_;
  double* kept_ = nullptr;
  Block scores_, weights_;
  Buffer<double> all_kept_, spare_;
};

}  // namespace adahmm
