// Weighted k-means, for starting EM.
//
// k-means++ and Lloyd's iterations often leave two centres in one cluster and one between two
// others, and EM never recovers from that. So whenever splitting one cluster gains more than
// merging two others loses, a centre is moved.
#pragma once

#include <atomic>
#include <numeric>
#include <random>
#include <span>

#include "base/multiply.hpp"
#include "base/parallel.hpp"
#include "starts/groups.hpp"

namespace adahmm {

// Calls use(width), with a constant if it is small, so that loops over the features unroll.
template <class Use>
void with_width(Index width, Use use) {
  with_fixed_size<6>(width, [&](auto fixed) {
    if constexpr (fixed > 0) {
      use(fixed);
    } else {
      use(width);
    }
  });
}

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
    lay_out_columns();
    seed_centres(seed);
    for (int round = 0; round < 12; ++round) {
      iterate(3);
      if (!move_centres()) break;
    }
    iterate(20);
  }

  const Eigen::VectorXd& masses() const { return masses_; }

  Matrix centres;
  std::vector<Index> labels;

 private:
  Index size() const { return points_.rows(); }

  // Runs use(first point, count, their columns) over the blocks.
  template <class Use>
  void each_block(double cycles_per_point, Use use) {
    constexpr Index range = 4 * kBlock;
    parallel_for(divide_up(size(), range), cycles_per_point * static_cast<double>(size()), threads_,
                 [&](Index task, int) {
                   const Index end = std::min(size(), (task + 1) * range);
                   for (Index first = task * range; first < end; first += kBlock) {
                     use(first, std::min(kBlock, end - first), &columns_[first * points_.cols()]);
                   }
                 });
  }

  void lay_out_columns() {
    const Index width = points_.cols();
    columns_.reserve(round_up(size(), kBlock) * width);
    each_block(static_cast<double>(width), [&](Index first, Index count, double* columns) {
      if (count < kBlock) std::fill_n(columns, width * kBlock, 0.0);
      transpose(points_.data() + first * width, width, count, width, columns, kBlock);
    });
  }

  void seed_centres(std::uint64_t seed) {
    using Lanes = Eigen::Array<double, kBlock, 1>;
    std::mt19937_64 random(seed);
    Eigen::ArrayXd chances = Eigen::Map<const Eigen::ArrayXd>(weights_, size());
    std::vector<double> totals(size());
    for (Index c = 0; c < centres.rows(); ++c) {
      std::partial_sum(chances.data(), chances.data() + size(), totals.begin());
      const double draw = std::ldexp(static_cast<double>(random() >> 11), -53) * totals.back();
      const Index chosen = std::ranges::upper_bound(totals, draw) - totals.begin();
      centres.row(c) = points_.row(chosen < size() ? chosen : c % size());
      if (c + 1 == centres.rows()) return;
      const auto cycles = static_cast<double>(1 + points_.cols() / 4);
      each_block(cycles, [&](Index first, Index count, const double* columns) {
        Lanes distances = Lanes::Zero();
        for (Index d = 0; d < points_.cols(); ++d) {
          distances += (Eigen::Map<const Lanes>(columns + d * kBlock) - centres(c, d)).square();
        }
        const auto own =
            distances.head(count) * Eigen::Map<const Eigen::ArrayXd>(weights_ + first, count);
        if (c == 0) chances.segment(first, count) = own;
        chances.segment(first, count) = chances.segment(first, count).min(own);
      });
    }
  }

  // Keeps the nearest centre so far for each point of a block, with a point in each lane.
  struct Nearest {
    const double* offsets;
    double *nearness, *labels;
    ADAHMM_INLINE void operator()(Index c, Index n, Doubles product) const {
      const Doubles own = product + offsets[c], best = Doubles::load(nearness + n);
      const Doubles label(static_cast<double>(c)), old = Doubles::load(labels + n);
      const auto is_nearer = packet::pcmp_lt(best.lanes, own.lanes);
      Doubles(packet::pselect(is_nearer, label.lanes, old.lanes)).store(labels + n);
      max(best, own).store(nearness + n);
    }
  };

  // Returns how many points changed cluster.
  Index assign() {
    const Index clusters = centres.rows(), width = points_.cols();
    const Eigen::VectorXd offsets = -0.5 * centres.rowwise().squaredNorm();
    std::atomic<Index> changes = 0;
    const auto cycles = static_cast<double>(2 + clusters * (width + 4) / 8);
    each_block(cycles, [&](Index first, Index count, const double* columns) {
      alignas(64) double nearness[kBlock], nearest[kBlock] = {};
      std::fill_n(nearness, kBlock, -kInfinity);
      multiply<double>({centres.data(), width, 1}, columns, kBlock, clusters, count, width,
                       Nearest{offsets.data(), nearness, nearest});
      Index *own = labels.data() + first, changed = 0;
      for (Index n = 0; n < count; ++n) {
        const auto label = static_cast<Index>(nearest[n]);
        changed += label != std::exchange(own[n], label);
      }
      if (changed > 0) changes += changed;
    });
    return changes;
  }

  void recentre() {
    // Neighbours mostly share a cluster, so they take turns among copies of its sums, and none has
    // to wait for the last.
    const Index clusters = centres.rows(), copies = clusters <= 32 ? 4 : 1;
    const Index width = points_.cols(), stride = round_up(width, kLanes);
    Matrix sums = Matrix::Zero(copies * clusters, stride);
    Eigen::VectorXd masses = Eigen::VectorXd::Zero(copies * clusters);
    const auto add = [label = labels.data(), weights = weights_, to = sums.data(),
                      mass = masses.data(), copies, stride](Index n, const double* point) {
      const Index row = label[n] * copies + (n & (copies - 1));
      const double weight = weights[n];
      double* sum = to + row * stride;
      Index d = 0;
      do {
        multiply_add(Doubles::load(point + d), weight, Doubles::load(sum + d)).store(sum + d);
      } while ((d += kLanes) < stride);
      mass[row] += weight;
    };
    // A vector may overhang a point, into the next ones. The last few have none.
    const Index inner = std::max<Index>(size() + 1 - divide_up(stride, width), 0);
    const double* point = points_.data();
    for (Index n = 0; n < inner; ++n, point += width) add(n, point);
    Eigen::RowVectorXd padded = Eigen::RowVectorXd::Zero(stride);
    for (Index n = inner; n < size(); ++n) {
      padded.head(width) = points_.row(n);
      add(n, padded.data());
    }
    for (Index c = 0; c < clusters; ++c) {
      auto total = sums.row(c * copies);
      for (Index copy = 1; copy < copies; ++copy) total += sums.row(c * copies + copy);
      masses_[c] = masses.segment(c * copies, copies).sum();
      if (masses_[c] > 0) centres.row(c) = total.head(width) / masses_[c];
    }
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

  // Two-means inside cluster c, from the direction of its farthest point. Returns the gain.
  double split(Index c, std::span<const Index> members, Matrix& halves) const {
    const Index count = std::ssize(members), features = centres.cols();
    if (count == 0) return 0;
    Matrix rows(count, features), offsets(features, count), sides(2, count);
    Eigen::RowVectorXd weights(count), along = Eigen::RowVectorXd::Zero(count);
    with_width(features, [&](auto width) {
      const double* centre = centres.data() + c * width;
      for (Index n = 0; n < count; ++n) {
        const double* point = points_.data() + members[n] * width;
        for (Index d = 0; d < width; ++d) rows.data()[n * width + d] = point[d] - centre[d];
        weights[n] = weights_[members[n]];
      }
    });
    transpose(rows.data(), features, count, features, offsets.data(), count);
    for (Index d = 0; d < features; ++d) along += offsets.row(d).cwiseAbs2();
    along.array() *= weights.array();
    const Index farthest = std::max_element(along.data(), along.data() + count) - along.data();
    Eigen::RowVectorXd normal = rows.row(farthest);
    auto own = halves.middleRows(2 * c, 2);
    double threshold = 0, masses[2];
    for (int step = 0; step < 4; ++step) {
      along.setZero();
      for (Index d = 0; d < features; ++d) along += normal[d] * offsets.row(d);
      for (Index n = 0; n < count; ++n) {
        const double weight = weights[n];
        sides(1, n) = along[n] > threshold ? weight : 0;
      }
      sides.row(0) = weights - sides.row(1);
      for (Index half : {0, 1}) {
        masses[half] = sides.row(half).sum();
        for (Index d = 0; d < features; ++d) own(half, d) = sides.row(half).dot(offsets.row(d));
        own.row(half) /= std::max(masses[half], 1e-300);
      }
      normal = own.row(1) - own.row(0);
      threshold = 0.5 * normal.dot(own.row(1) + own.row(0));
    }
    own.rowwise() += centres.row(c);
    return ward(masses[0], masses[1], normal.squaredNorm());
  }

  Eigen::VectorXd split_all(Matrix& halves) const {
    const Groups groups(labels, centres.rows());
    Eigen::VectorXd gains(centres.rows());
    parallel_for(centres.rows(), 4.0 * static_cast<double>(points_.size()), threads_,
                 [&](Index c, int) { gains[c] = split(c, groups[c], halves); });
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
    Matrix halves(2 * clusters, centres.cols());
    Eigen::VectorXd gains = split_all(halves);  // -1 marks a cluster that a move has used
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
  Buffer<double> columns_;  // the same points, as a (features x kBlock) matrix for each block
  const double* weights_;
  Eigen::VectorXd masses_;
  Threads threads_;
};

}  // namespace adahmm
