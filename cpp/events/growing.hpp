// Grows extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) until their leaves are pure.
#pragma once

#include "base/parallel.hpp"
#include "events/random.hpp"
#include "events/trees.hpp"

namespace adahmm {

struct Examples {
  const float* columns;  // one column after another, each of `count` rows
  Index count;
  const Index* labels;
  const float* weights;
  std::span<const Index> offered;  // the columns to draw from, each as often as it deserves
  Index candidates;                // how many splits a node tries
};

class TreeGrower {
 public:
  TreeGrower(const Examples& examples, Random random) : data_(examples), random_(random) {}

  std::vector<Node> grow(std::span<const Index> chosen) {
    // Splits keep this random order, so the first rows of any node are a fair sample of it.
    std::vector<std::int32_t> rows(chosen.begin(), chosen.end()), spare(rows.size());
    for (Index n = std::ssize(rows); n > 1; --n) std::swap(rows[n - 1], rows[random_.below(n)]);
    std::vector<Node> nodes(1);
    std::vector<std::pair<std::int32_t, Rows>> pending{{0, rows}};
    while (!pending.empty()) {
      const auto [at, own] = pending.back();
      pending.pop_back();
      Node node = best_split(own);
      if (node.child >= 0) {
        Index low = 0, high = 0;
        for (const std::int32_t row : own) {
          const bool is_above = node.is_above(data_.columns + row, data_.count);
          own[low] = spare[high] = row;
          low += !is_above, high += is_above;
        }
        std::copy_n(spare.begin(), high, own.begin() + low);
        node.child = std::int32_t(nodes.size());
        nodes.resize(nodes.size() + 2);
        pending.emplace_back(node.child + 1, own.subspan(low));
        pending.emplace_back(node.child, own.first(low));
      }
      nodes[at] = node;
    }
    return nodes;
  }

 private:
  using Rows = std::span<std::int32_t>;
  static constexpr Index kSample = 96;  // the rows that splits are judged on

  // The split with the least Gini impurity among a few random ones, or else a leaf.
  Node best_split(Rows rows) {
    const Index label = data_.labels[rows[0]];
    Node best{0, ~std::int32_t(label), 0};
    const auto other = std::find_if(rows.begin(), rows.end(),
                                    [&](std::int32_t row) { return data_.labels[row] != label; });
    if (other == rows.end()) return best;
    const Index size = std::min(std::ssize(rows), kSample);
    if (other - rows.begin() >= size) std::swap(*other, rows[size - 1]);
    take_sample(rows.first(size));

    float top = 0;
    // Any split of a few rows is about as good as another.
    const Index wanted = std::min(data_.candidates, 2 * size);
    for (Index tried = 0, draws = 0; tried < wanted && draws < 4 * data_.candidates; ++draws) {
      const auto column = std::int32_t(data_.offered[random_.below(std::ssize(data_.offered))]);
      const float sign = random_.bits() & 1 ? -1 : 1;
      const float* x = data_.columns + column * data_.count;
      float low = std::numeric_limits<float>::max(), high = -low;
      for (Index n = 0; n < size; ++n) {
        values_[n] = sign * x[sample_[n]];
        low = std::min(low, values_[n]), high = std::max(high, values_[n]);  // NaN is passed over
      }
      const float threshold = low + (high - low) * float(random_.uniform());
      if (!(low <= threshold && threshold < high)) continue;
      ++tried;
      if (const float found = purity(threshold); found > top) {
        top = found, best = {sign < 0 ? ~column : column, 0, threshold};
      }
    }
    return best;
  }

  // Groups the rows by label.
  void take_sample(Rows rows) {
    Index keys[kSample];
    const Index size = std::ssize(rows);
    for (Index n = 0; n < size; ++n) keys[n] = data_.labels[rows[n]] << 32 | rows[n];
    std::sort(keys, keys + size);
    groups_ = 0, total_ = 0;
    for (Index n = 0; n < size; ++n) {
      if (n == 0 || keys[n] >> 32 != keys[n - 1] >> 32) totals_[groups_++] = 0;
      sample_[n] = std::int32_t(keys[n]);
      weights_[n] = data_.weights[sample_[n]];
      totals_[groups_ - 1] += weights_[n], total_ += weights_[n], ends_[groups_ - 1] = n + 1;
    }
  }

  float purity(float threshold) {
    // One running sum, read off where each group ends, has no branch to mispredict.
    float running[kSample + 1], above = 0, above_squares = 0, below_squares = 0;
    for (Index n = 0; n < ends_[groups_ - 1]; ++n) {
      running[n + 1] = above += float(values_[n] > threshold) * weights_[n];
    }
    float before = 0;
    for (Index g = 0; g < groups_; ++g) {
      const float sum = running[ends_[g]] - before, rest = totals_[g] - sum;
      before = running[ends_[g]];
      above_squares += sum * sum, below_squares += rest * rest;
    }
    return above_squares / above + below_squares / std::max(total_ - above, 1e-6f * total_);
  }

  const Examples& data_;
  Random random_;
  std::int32_t sample_[kSample];
  float weights_[kSample], values_[kSample], totals_[kSample], total_ = 0;
  Index ends_[kSample], groups_ = 0;
};

}  // namespace adahmm
