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

// The positions that have each label, in rising order.
class Groups {
 public:
  Groups(std::span<const Index> labels, Index count) : firsts_(count + 1), members_(labels.size()) {
    for (const Index label : labels) ++firsts_[label];
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
    for (Index n = std::ssize(labels); n-- > 0;) members_[--firsts_[labels[n]]] = n;
  }

  std::span<const Index> operator[](Index label) const {
    return {members_.data() + firsts_[label], members_.data() + firsts_[label + 1]};
  }

 private:
  std::vector<Index> firsts_, members_;
};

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

  const Eigen::VectorXd& masses() const { return masses_; }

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
      if (c + 1 == centres.rows()) return;
      each_range(static_cast<double>(10 + points_.cols()), [&](Index first, Index end) {
        with_width(points_.cols(), [&](auto width) {
          const Eigen::Map<const Eigen::VectorXd> centre(&centres(c, 0), width);
          for (Index n = first; n < end; ++n) {
            const Eigen::Map<const Eigen::VectorXd> point(points_.data() + n * width, width);
            const double chance = weights_[n] * (point - centre).squaredNorm();
            chances[n] = c == 0 ? chance : std::min(chances[n], chance);
          }
        });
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
    each_range(
        static_cast<double>(width + clusters * (width + 4) / 8), [&](Index first, Index end) {
          Buffer<double> columns(width * kBlock, 0.0);
          alignas(64) double nearness[kBlock], nearest[kBlock] = {};
          Index changed = 0;
          for (; first < end; first += kBlock) {
            const Index count = std::min(kBlock, end - first);
            transpose(points_.data() + first * width, width, count, width, columns.data(), kBlock);
            std::fill_n(nearness, kBlock, -kInfinity);
            multiply<double>({centres.data(), width, 1}, columns.data(), kBlock, clusters, count,
                             width, Nearest{offsets.data(), nearness, nearest});
            Index* own = labels.data() + first;
            for (Index n = 0; n < count; ++n) {
              const auto label = static_cast<Index>(nearest[n]);
              changed += label != std::exchange(own[n], label);
            }
          }
          changes += changed;
        });
    return changes;
  }

  void recentre() {
    // Neighbours mostly share a cluster, so they take turns among copies of its sums, and none has
    // to wait for the last.
    const Index clusters = centres.rows(), copies = clusters <= 32 ? 4 : 1;
    Matrix sums = Matrix::Zero(copies * clusters, centres.cols() + 1);
    with_width(points_.cols(), [&](auto width) {
      for (Index n = 0; n < size(); ++n) {
        double* __restrict sum =
            sums.data() + (labels[n] * copies + (n & (copies - 1))) * (width + 1);
        const double *point = points_.data() + n * width, weight = weights_[n];
        for (Index d = 0; d < width; ++d) sum[d] += weight * point[d];
        sum[width] += weight;
      }
    });
    for (Index c = 0; c < clusters; ++c) {
      auto total = sums.row(c * copies);
      for (Index copy = 1; copy < copies; ++copy) total += sums.row(c * copies + copy);
      masses_[c] = total[centres.cols()];
      if (masses_[c] > 0) centres.row(c) = total.head(centres.cols()) / masses_[c];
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
    Matrix offsets(features, count), sides(2, count);
    Eigen::RowVectorXd weights(count), along = Eigen::RowVectorXd::Zero(count);
    for (Index n = 0; n < count; ++n) weights[n] = weights_[members[n]];
    for (Index d = 0; d < features; ++d) {
      const double centre = centres(c, d);
      for (Index n = 0; n < count; ++n) offsets(d, n) = points_(members[n], d) - centre;
      along += offsets.row(d).cwiseAbs2();
    }
    along.array() *= weights.array();
    const Index farthest = std::max_element(along.data(), along.data() + count) - along.data();
    Eigen::RowVectorXd normal = offsets.col(farthest);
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
  const double* weights_;
  Eigen::VectorXd masses_;
  Threads threads_;
};

}  // namespace adahmm
