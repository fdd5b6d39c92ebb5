// Weighted k-means, for starting EM.
//
// k-means++ and Lloyd's iterations often leave two centres in one cluster and one between two
// others, and EM never recovers from that. So whenever splitting one cluster gains more than
// merging two others loses, a centre is moved.
#pragma once

#include <atomic>
#include <numeric>
#include <random>

#include "base/multiply.hpp"
#include "base/parallel.hpp"

namespace adahmm {

class KMeans {
 public:
  KMeans(Eigen::Map<const Matrix> points, const double* weights, Index clusters, Threads threads)
      : centres(clusters, points.cols()),
        labels(points.rows(), -1),
        points_(points),
        weights_(weights),
        masses_(clusters),
        threads_(threads) {}

  void fit(std::uint64_t seed) {
    if (centres.rows() == 1) {
      std::ranges::fill(labels, 0);
      centres.row(0) = points_.row(0);
      return recentre();
    }
    seed_centres(seed);
    for (int round = 0; round < 12; ++round) {
      iterate(3);
      if (!move_centres()) break;
    }
    iterate(20);
  }

  Matrix centres;
  std::vector<Index> labels;

 private:
  Index size() const { return points_.rows(); }

  // Runs use(first, end) over the points.
  template <class Use>
  void each_range(double cycles_per_point, Use use) const {
    constexpr Index range = 4 * kBlock;
    parallel_for(divide_up(size(), range), cycles_per_point * static_cast<double>(size()), threads_,
                 [&](Index task, int) { use(task * range, std::min(size(), (task + 1) * range)); });
  }

  void seed_centres(std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::vector<double> chances(weights_, weights_ + size()), totals(size());
    for (Index c = 0; c < centres.rows(); ++c) {
      std::partial_sum(chances.begin(), chances.end(), totals.begin());
      const double draw = std::ldexp(static_cast<double>(random() >> 11), -53) * totals.back();
      const Index chosen = std::ranges::upper_bound(totals, draw) - totals.begin();
      centres.row(c) = points_.row(chosen < size() ? chosen : c % size());
      each_range(static_cast<double>(10 + points_.cols()), [&](Index first, Index end) {
        for (Index n = first; n < end; ++n) {
          const double chance = weights_[n] * (points_.row(n) - centres.row(c)).squaredNorm();
          chances[n] = c == 0 ? chance : std::min(chances[n], chance);
        }
      });
    }
  }

  // Returns how many points changed cluster.
  Index assign() {
    const Index clusters = centres.rows(), width = points_.cols(),
                stride = round_up(clusters, kLanes);
    Matrix across = Matrix::Zero(width, stride);
    across.leftCols(clusters) = centres.transpose();
    Eigen::VectorXd offsets = Eigen::VectorXd::Constant(stride, -kInfinity);
    offsets.head(clusters) = -0.5 * centres.rowwise().squaredNorm();
    std::atomic<Index> changes = 0;
    each_range(static_cast<double>(20 + stride * (width + 8) / 8), [&](Index first, Index end) {
      Buffer<double> nearness;
      Index changed = 0;
      for (; first < end; first += kBlock) {
        const Index count = std::min(kBlock, end - first);
        double* row = nearness.reserve(kBlock * stride);
        multiply<double>({points_.data() + first * width, width, 1}, across.data(), stride, count,
                         stride, width, [&](Index n, Index c, Doubles product) {
                           (product + Doubles::load(&offsets[c])).store(row + n * stride + c);
                         });
        for (Index n = first; n < first + count; ++n, row += stride) {
          const double top = row_max(row, stride);
          if (labels[n] >= 0 && row[labels[n]] == top) continue;
          labels[n] = std::find(row, row + clusters - 1, top) - row;
          ++changed;
        }
      }
      changes += changed;
    });
    return changes;
  }

  void recentre() {
    Matrix sums = Matrix::Zero(centres.rows(), centres.cols());
    masses_.setZero();
    for (Index n = 0; n < size(); ++n) {
      add_point(n, &sums(labels[n], 0));
      masses_[labels[n]] += weights_[n];
    }
    for (Index c = 0; c < centres.rows(); ++c) {
      if (masses_[c] > 0) centres.row(c) = sums.row(c) / masses_[c];
    }
  }

  void add_point(Index n, double* __restrict sum) const {
    const double *point = points_.data() + n * points_.cols(), weight = weights_[n];
    for (Index d = 0; d < points_.cols(); ++d) sum[d] += weight * point[d];
  }

  void iterate(int most) {
    for (int step = 0; step < most; ++step) {
      const Index changes = assign();
      recentre();
      if (changes <= size() / 200) return;
    }
  }

  // The rise in squared error from merging two clusters.
  static double ward(double mass, double other_mass, double squared_distance) {
    return mass > 0 && other_mass > 0 ? mass * other_mass / (mass + other_mass) * squared_distance
                                      : 0;
  }

  // Two-means inside every cluster, from the direction of its farthest point. Returns the gains.
  Eigen::VectorXd split(Matrix& halves) const {
    const Index clusters = centres.rows();
    halves.resize(2 * clusters, centres.cols());
    Eigen::VectorXd gains = Eigen::VectorXd::Zero(clusters), masses(2 * clusters);
    Matrix normals = Matrix::Zero(clusters, centres.cols());
    for (Index n = 0; n < size(); ++n) {
      const Index c = labels[n];
      const double distance = weights_[n] * (points_.row(n) - centres.row(c)).squaredNorm();
      if (distance > gains[c])
        gains[c] = distance, normals.row(c) = points_.row(n) - centres.row(c);
    }
    Eigen::VectorXd thresholds = normals.cwiseProduct(centres).rowwise().sum();
    for (int step = 0; step < 4; ++step) {
      halves.setZero();
      masses.setZero();
      for (Index n = 0; n < size(); ++n) {
        const Index c = labels[n];
        const Index half = 2 * c + (points_.row(n).dot(normals.row(c)) > thresholds[c]);
        add_point(n, &halves(half, 0));
        masses[half] += weights_[n];
      }
      halves = masses.cwiseMax(1e-300).cwiseInverse().asDiagonal() * halves;
      for (Index c = 0; c < clusters; ++c) {
        normals.row(c) = halves.row(2 * c + 1) - halves.row(2 * c);
        thresholds[c] = 0.5 * normals.row(c).dot(halves.row(2 * c + 1) + halves.row(2 * c));
        gains[c] = ward(masses[2 * c], masses[2 * c + 1], normals.row(c).squaredNorm());
      }
    }
    return gains;
  }

  bool move_centres() {
    const Index clusters = centres.rows();
    if (clusters < 3) return false;
    std::vector<std::tuple<double, Index, Index>> merges(clusters);
    const double cycles = static_cast<double>(clusters * centres.size());
    parallel_for(clusters, cycles, threads_, [&](Index a, int) {
      merges[a] = {kInfinity, a, a};
      for (Index b = 0; b < clusters; ++b) {
        const double loss =
            ward(masses_[a], masses_[b], (centres.row(a) - centres.row(b)).squaredNorm());
        if (b != a) merges[a] = std::min(merges[a], {loss, a, b});
      }
    });
    std::ranges::sort(merges);
    Matrix halves;
    Eigen::VectorXd gains = split(halves);  // -1 marks a cluster that a move has used
    bool has_moved = false;
    for (const auto& [loss, a, b] : merges) {
      if (gains[a] < 0 || gains[b] < 0) continue;
      gains[a] = gains[b] = -1;
      Eigen::Index c;
      if (gains.maxCoeff(&c) <= loss) break;
      if (masses_[a] > 0) {
        centres.row(b) +=
            masses_[a] / (masses_[a] + masses_[b]) * (centres.row(a) - centres.row(b));
      }
      centres.row(a) = halves.row(2 * c);
      centres.row(c) = halves.row(2 * c + 1);
      gains[c] = -1;
      has_moved = true;
    }
    return has_moved;
  }

  Eigen::Map<const Matrix> points_;
  const double* weights_;
  Eigen::VectorXd masses_;
  Threads threads_;
};

}  // namespace adahmm
