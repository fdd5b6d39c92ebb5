// Guesses at each feature's deviation within a cluster.
//
// Standardising shrinks exactly the features in which clusters lie far apart. How clumped the
// values are, and how little neighbouring frames differ, each show by how much.
#pragma once

#include <array>
#include <numeric>
#include <span>

#include "base/types.hpp"

namespace adahmm {

constexpr Index kMostWidthFrames = 2048;

// Finds values by rank among standardised ones. One pass sorts them into narrow bins, which leaves
// little to order.
class Ranking {
 public:
  explicit Ranking(Index count) : values_(count), binned_(count), bins_(count) {}

  void load(const double* column, Index step) {
    const Index count = std::ssize(values_);
    for (Index n = 0; n < count; ++n) values_[n] = column[n * step];
    for (Index n = 0; n < count; ++n) {
      const double place = values_[n] * (kBins / 6.0) + kBins / 2;
      const double above = place > 0 ? place : 0;
      bins_[n] = static_cast<int>(above < kBins - 1 ? above : kBins - 1);
    }
    ends_.fill(0);
    for (const int bin : bins_) ++ends_[bin];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0);
    for (Index n = 0; n < count; ++n) binned_[ends_[bins_[n]]++] = values_[n];
  }

  double at(Index rank) {
    const auto end = std::ranges::upper_bound(ends_, rank);
    double* const all = binned_.data();
    std::nth_element(all + (end == ends_.begin() ? 0 : end[-1]), all + rank, all + *end);
    return all[rank];
  }

 private:
  static constexpr int kBins = 512;
  std::vector<double> values_, binned_;
  std::vector<int> bins_;
  std::array<int, kBins> ends_;
};

inline Eigen::ArrayXd widths_by_clumping(Eigen::Map<const Matrix> points) {
  constexpr int gaps = 24;
  const Index step = divide_up(points.rows(), kMostWidthFrames);
  const Index count = divide_up(points.rows(), step);
  Ranking ranking(count);
  const auto quantile = [&](int n) {
    return ranking.at(static_cast<Index>((0.02 + 0.04 * n) * static_cast<double>(count)));
  };
  Eigen::ArrayXd widths(points.cols());
  for (Index d = 0; d < points.cols(); ++d) {
    ranking.load(points.data() + d, step * points.cols());
    Eigen::Array<double, gaps + 1, 1> edges;
    for (int n = 0; n <= gaps; ++n) edges[n] = quantile(n);
    const double usual_gap =
        std::exp((edges.tail<gaps>() - edges.head<gaps>() + 1e-3).log().mean());
    // A unit normal's gaps between these quantiles have a geometric mean of 0.153.
    widths[d] = usual_gap / 0.153;
  }
  return widths.square();
}

inline Eigen::ArrayXd widths_by_steps(Eigen::Map<const Matrix> points,
                                      std::span<const Index> followed) {
  const Index size = std::ssize(followed), step = divide_up(size, kMostWidthFrames);
  Eigen::ArrayXd widths(points.cols());
  for (Index d = 0; d < points.cols(); ++d) {
    double total = 0;
    for (Index n = 0; n < size; n += step) {
      total += std::min(std::abs(points(followed[n] + 1, d) - points(followed[n], d)), 4.0);
    }
    widths[d] = total / static_cast<double>(divide_up(size, step));
  }
  return widths;
}

// The guesses that differ enough from 1, and from each other, to matter. `followed` has the
// standardised points whose successor in time is the next one.
inline std::vector<Eigen::ArrayXd> cluster_widths(Eigen::Map<const Matrix> points,
                                                  std::span<const Index> followed) {
  // One feature alone clusters alike on any scale.
  if (points.cols() == 1) return {};
  // Among many features, one must stand out further.
  const double least_ratio = std::exp(0.3 + 0.15 * std::sqrt(static_cast<double>(points.cols())));
  const auto is_uneven = [&](const Eigen::ArrayXd& ratios) {
    return ratios.maxCoeff() > least_ratio * ratios.minCoeff();
  };
  std::vector<Eigen::ArrayXd> found;
  const auto offer = [&](Eigen::ArrayXd widths) {
    widths = widths.max(0.05).min(1.2);
    const auto differs = [&](const Eigen::ArrayXd& other) { return is_uneven(widths / other); };
    if (is_uneven(widths) && std::ranges::all_of(found, differs)) found.push_back(widths);
  };
  if (points.rows() >= 64) offer(widths_by_clumping(points));
  if (followed.size() >= 32) offer(widths_by_steps(points, followed));
  return found;
}

}  // namespace adahmm
