// Grows extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) until their leaves are pure
// or light. A leaf votes as one of its rows, so that the forest's votes follow the mixture there.
//
// Each tree draws some panels of columns, and stores a panel's values for one row side by side. A
// node tries one random split on every column of one panel, all at once, a column in each lane.
#pragma once

#include "base/multiply.hpp"
#include "base/random.hpp"
#include "frame_models/trees.hpp"

namespace adahmm {

struct Examples {
  const float* columns;  // one column after another, each of `count` rows
  Index count;
  const Index* labels;  // below `n_labels`
  Index n_labels;
  const float* weights;
  std::span<const Index>
      offered;          // the columns to draw from, each listed as often as it should be drawn
  double least_weight;  // a node with less is not split
  Index panels;         // for each tree
};

class TreeGrower {
 public:
  explicit TreeGrower(const Examples& examples)
      : data_(examples), columns_(examples.panels * kPanel), group_of_(examples.n_labels, -1) {
    values_.reserve(examples.panels * examples.count * kPanel);
  }

  std::vector<Node> grow(std::span<const Index> chosen, Random random) {
    random_ = random;
    draw_panels();
    // Splits keep this random order, so the first rows of any node are a fair sample of it.
    std::vector<std::int32_t> rows(chosen.begin(), chosen.end()), spare(rows.size());
    shuffle(rows);
    std::vector<Node> nodes(1);
    std::vector<std::pair<std::int32_t, Rows>> pending{{0, rows}};
    while (!pending.empty()) {
      const auto [at, own] = pending.back();
      pending.pop_back();
      const auto [slot, threshold] = find_split(own);
      if (slot < 0) {
        nodes[at] = {0, ~std::int32_t(data_.labels[own[0]]), 0};
        continue;
      }
      const float* values = panel(slot / kPanel) + slot % kPanel;
      Index low = 0, high = 0;
      for (const std::int32_t row : own) {
        const bool is_above = values[row * kPanel] > threshold;
        own[low] = spare[high] = row;
        low += !is_above, high += is_above;
      }
      std::copy_n(spare.begin(), high, own.begin() + low);
      const auto child = std::int32_t(nodes.size());
      nodes[at] = {columns_[slot], child, threshold};
      nodes.resize(child + 2);
      pending.emplace_back(child + 1, own.subspan(low));
      pending.emplace_back(child, own.first(low));
    }
    return nodes;
  }

 private:
  using V = Vec<float>;
  using Rows = std::span<std::int32_t>;
  static constexpr Index kPanel = 16;   // whatever a vector holds, so that all builds draw alike
  static constexpr Index kSample = 96;  // the rows that splits are judged on
  static constexpr Index kFractions = 256;
  struct Split {
    Index slot = -1;  // in `columns_`; -1 makes a leaf
    float threshold = 0;
  };

  float* panel(Index number) { return &values_[number * data_.count * kPanel]; }

  void shuffle(Rows items) {
    for (Index n = std::ssize(items); n > 1; --n) std::swap(items[n - 1], items[random_.below(n)]);
  }

  void draw_panels() {
    // One from each equal part of those on offer, so that a deserving column is never left out.
    const Index slots = std::ssize(columns_), size = std::ssize(data_.offered);
    for (Index n = 0; n < slots; ++n) {
      const auto column = std::int32_t(data_.offered[(n * size + random_.below(size)) / slots]);
      columns_[n] = random_.bits() & 1 ? ~column : column;
    }
    shuffle(columns_);
    for (float& fraction : fractions_) fraction = float(random_.uniform());
    float block[kPanel * kBlock];
    for (Index number = 0; number < data_.panels; ++number) {
      for (Index first = 0; first < data_.count; first += kBlock) {
        const Index count = std::min(kBlock, data_.count - first);
        for (Index lane = 0; lane < kPanel; ++lane) {
          const std::int32_t column = columns_[number * kPanel + lane];
          const float* from = data_.columns + unsigned_column(column) * data_.count + first;
          const float sign = column < 0 ? -1 : 1;
          for (Index n = 0; n < count; ++n) block[lane * kBlock + n] = sign * from[n];
        }
        transpose(block, kBlock, kPanel, count, panel(number) + first * kPanel, kPanel);
      }
    }
  }

  Split find_split(Rows rows) {
    const Index label = data_.labels[rows[0]];
    const auto other = std::find_if(rows.begin(), rows.end(),
                                    [&](std::int32_t row) { return data_.labels[row] != label; });
    if (other == rows.end()) return {};
    const Index size = std::min(std::ssize(rows), kSample);
    if (other - rows.begin() >= size) std::swap(*other, rows[size - 1]);
    group_by_label(rows.first(size));
    Split split;
    if (size < kSample && total_ < data_.least_weight) return split;
    const Index first = random_.below(data_.panels);
    for (Index tried = 0; tried < data_.panels && split.slot < 0; ++tried) {
      split = best_in_panel((first + tried) % data_.panels, rows.first(size));
    }
    return split;
  }

  void group_by_label(Rows rows) {
    n_groups_ = 0, total_ = 0;
    std::fill_n(totals_, rows.size(), 0.0f);
    for (Index n = 0; n < std::ssize(rows); ++n) {
      Index& group = group_of_[data_.labels[rows[n]]];
      const bool is_new = group < 0;
      groups_[n] = group = is_new ? n_groups_ : group, n_groups_ += is_new;
      weights_[n] = data_.weights[rows[n]];
      totals_[group] += weights_[n], total_ += weights_[n];
    }
    for (const std::int32_t row : rows) group_of_[data_.labels[row]] = -1;
  }

  // The split with the least Gini impurity, unless every column is constant.
  Split best_in_panel(Index number, Rows rows) {
    const float* fractions = fractions_ + random_.below(kFractions - kPanel);
    float thresholds[kPanel], purities[kPanel];
    for (Index lane = 0; lane < kPanel; lane += V::size) {
      const float* values = panel(number) + lane;
      V low = 1e30f, high = -1e30f;
      for (const std::int32_t row : rows) {  // NaN is passed over
        const V value = V::load(values + row * kPanel);
        low = if_less(value, low, value, low), high = if_less(high, value, value, high);
      }
      const V threshold = low + (high - low) * V::load(fractions + lane);
      V sums[kSample], above = 0.0f, above_squares = 0.0f, below_squares = 0.0f;
      std::fill_n(sums, n_groups_, V(0.0f));
      for (Index n = 0; n < std::ssize(rows); ++n) {
        const V value = V::load(values + rows[n] * kPanel);
        sums[groups_[n]] = sums[groups_[n]] + if_less(threshold, value, V(weights_[n]), V(0.0f));
      }
      for (Index group = 0; group < n_groups_; ++group) {
        const V sum = sums[group], rest = V(totals_[group]) - sum;
        above = above + sum;
        above_squares = above_squares + sum * sum, below_squares = below_squares + rest * rest;
      }
      const V purity =
          above_squares / above + below_squares / max(V(total_) - above, V(1e-6f * total_));
      if_less(V(0.0f), above, purity, V(0.0f)).store(purities + lane);
      threshold.store(thresholds + lane);
    }
    Index best = 0;
    for (Index lane = 1; lane < kPanel; ++lane)
      best = purities[lane] > purities[best] ? lane : best;
    return purities[best] > 0 ? Split{number * kPanel + best, thresholds[best]} : Split{};
  }

  const Examples& data_;
  Random random_{0, 0};
  std::vector<std::int32_t> columns_;  // of every panel, signed as in a `Node`
  Buffer<float> values_;               // panels x rows x kPanel
  std::vector<Index> group_of_;        // for each label; -1 between nodes
  float fractions_[kFractions];        // of a column's range, where thresholds fall
  float weights_[kSample], totals_[kSample], total_ = 0;
  Index groups_[kSample], n_groups_ = 0;
};

}  // namespace adahmm
