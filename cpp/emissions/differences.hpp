// Gaussians from direct differences in double: slower than the expansion, but free of
// cancellation, and able to marginalise missing values under a full covariance.
#pragma once

#include "base/multiply.hpp"
#include "emissions/gaussians.hpp"

namespace adahmm {

class Differences {
 public:
  using Row = Eigen::Array<double, 1, kBlock>;
  using Block = Eigen::Array<double, Eigen::Dynamic, kBlock, Eigen::RowMajor>;

  explicit Differences(const Gaussians& gaussians)
      : model_(gaussians),
        values_(model_.features, kBlock),
        seen_(model_.features, kBlock),
        differences_(model_.features, kBlock) {}

  // Takes a block of rows. Returns false if one holds a value too large to square.
  bool load(const double* rows, Index frames) {
    frames_ = frames;
    values_.rightCols(kBlock - frames).setZero();
    transpose(rows, model_.features, frames, model_.features, values_.data(), kBlock);
    return find_gaps();
  }

  // Takes features x kBlock values, which are zero past the last frame.
  void load(const double* columns, Index frames, bool may_have_gaps) {
    frames_ = frames;
    for (Index d = 0; d < model_.features; ++d) values_.row(d) = Row::Map(columns + d * kBlock);
    has_gaps_ = false;
    if (may_have_gaps) find_gaps();
  }

  // log(weight * density) of each frame.
  Row score(Index g) {
    Row logs = Row::Constant(model_.log_peaks[g]);
    if (model_.is_full) {
      subtract_mean(g);
      if (has_gaps_) complete(g, &logs, nullptr, nullptr);
      const Index features = model_.features;
      multiply<double>({model_.whitener(g).data(), features, 1}, differences_.data(), kBlock,
                       features, frames_, features, [&](Index, Index t, Doubles unit) {
                         multiply_add(unit * -0.5, unit, Doubles::load(&logs[t])).store(&logs[t]);
                       });
      return logs;
    }
    for (Index d = 0; d < model_.features; ++d) {
      const auto penalty =
          (values_.row(d) - model_.mean(g)[d]).square() * (0.5 * model_.inverse_variances(g, d));
      if (has_gaps_) {
        const double unseen = model_.log_deviations(g, d);
        logs += (1 - seen_.row(d)) * unseen - seen_.row(d) * penalty.min(1e300);
      } else {
        logs -= penalty;
      }
    }
    return logs;
  }

  // Adds the frames' moments. `weights` is zero past the last frame.
  void accumulate(Index g, const Row& weights, double* moments) {
    const MomentLayout at = model_.moments();
    const Index features = model_.features;
    const double count = weights.sum();
    moments[at.count] += count;
    subtract_mean(g);
    if (model_.is_full) {
      Eigen::Map<Matrix> second(moments + at.second(), features, features);
      if (has_gaps_) complete(g, nullptr, &weights, &second);
      weighted_ = differences_.rowwise() * weights;
      second.noalias() += weighted_.matrix() * differences_.matrix().transpose();
    }
    for (Index d = 0; d < features; ++d) {
      const auto weighted = differences_.row(d) * weights;
      moments[at.first() + d] += weighted.sum();
      if (!model_.is_full) moments[at.second() + d] += (weighted * differences_.row(d)).sum();
      const bool is_partial = has_gaps_ && !model_.is_full;
      moments[at.observed + d] += is_partial ? (seen_.row(d) * weights).sum() : count;
    }
  }

  // The differences from the mean that were last used, with each gap at its expectation.
  const Block& completed() const { return differences_; }

  static constexpr double kLargest = 1e150;

 private:
  // Frames that lack the same features, and so share one factorisation.
  struct Gap {
    std::vector<Index> features, frames;
  };

  bool find_gaps() {
    has_gaps_ = false;
    if (values_.square().sum() < kLargest * kLargest) return true;
    seen_ = (values_ == values_).cast<double>();
    has_gaps_ = seen_.minCoeff() == 0;
    values_ = (values_ == values_).select(values_, 0.0);
    if (model_.is_full && has_gaps_) group_gaps();
    return values_.abs().maxCoeff() < kLargest;
  }

  void subtract_mean(Index g) {
    for (Index d = 0; d < model_.features; ++d) {
      differences_.row(d) = values_.row(d) - model_.mean(g)[d];
    }
    if (has_gaps_) differences_ *= seen_;
  }

  void group_gaps() {
    gaps_.clear();
    std::vector<Index> missing;
    for (Index t = 0; t < frames_; ++t) {
      missing.clear();
      for (Index d = 0; d < model_.features; ++d) {
        if (seen_(d, t) == 0) missing.push_back(d);
      }
      if (missing.empty()) continue;
      const auto same = std::ranges::find(gaps_, missing, &Gap::features);
      (same == gaps_.end() ? gaps_.emplace_back(Gap{missing, {}}) : *same).frames.push_back(t);
    }
  }

  // Fills each gap with its conditional mean, where the joint density is the marginal one times
  // the conditional's peak. Corrects `logs` for that peak, or adds the conditional covariance to
  // `second`.
  void complete(Index g, Row* logs, const Row* weights, Eigen::Map<Matrix>* second) {
    const Index features = model_.features;
    const Matrix& precision = model_.precision(g);
    pulls_.resize(features, kBlock);
    multiply<double>({precision.data(), features, 1}, differences_.data(), kBlock, features,
                     frames_, features, StoreTo<double>{pulls_.data(), kBlock});
    // Most frames belong to other Gaussians, and would be lost in the rounding of this one's sums.
    const double negligible = weights ? 1e-20 * weights->abs().sum() : 0;
    for (const Gap& gap : gaps_) {
      const Index size = std::ssize(gap.features), *missing = gap.features.data();
      double weight = 0, mass = 0;
      if (weights) {
        for (Index t : gap.frames) weight += (*weights)[t], mass += std::abs((*weights)[t]);
        if (mass <= negligible) continue;
      }
      double* conditional = conditional_.reserve(size * size);
      for (Index a = 0; a < size; ++a) {
        for (Index b = 0; b < size; ++b)
          conditional[a * size + b] = precision(missing[a], missing[b]);
      }
      const double log_determinant = invert(conditional, size);
      for (Index t : gap.frames) {
        for (Index a = 0; a < size; ++a) {
          double mean = 0;
          for (Index b = 0; b < size; ++b)
            mean -= conditional[a * size + b] * pulls_(missing[b], t);
          differences_(missing[a], t) = mean;
        }
        if (logs) (*logs)[t] += static_cast<double>(size) * kHalfLog2Pi - 0.5 * log_determinant;
      }
      for (Index a = 0; second && a < size; ++a) {
        for (Index b = 0; b < size; ++b) {
          (*second)(missing[a], missing[b]) += weight * conditional[a * size + b];
        }
      }
    }
  }

  // Inverts a positive definite matrix in place by Gauss-Jordan sweeps, and returns the log of its
  // determinant. These are mostly 1 x 1 to 4 x 4, where a library call's set-up would dominate.
  static double invert(double* matrix, Index size) {
    return with_fixed_size<4>(size, [=](auto fixed) {
      const Index n = fixed ? fixed : size;
      double logs = 0, product = 1;
      for (Index p = 0; p < n; ++p) {
        double* pivot_row = matrix + p * n;
        const double pivot = std::exchange(pivot_row[p], 1.0), inverse = 1 / pivot;
        if (const double next = product * pivot; next > 1e-200 && next < 1e200) {
          product = next;
        } else {
          logs += std::log(pivot);
        }
        for (Index c = 0; c < n; ++c) pivot_row[c] *= inverse;
        for (Index r = 0; r < n; ++r) {
          if (r == p) continue;
          const double factor = std::exchange(matrix[r * n + p], 0.0);
          for (Index c = 0; c < n; ++c) matrix[r * n + c] -= factor * pivot_row[c];
        }
      }
      return logs + std::log(product);
    });
  }

  const Gaussians& model_;
  Block values_, seen_, differences_, weighted_, pulls_;
  Index frames_ = 0;
  bool has_gaps_ = false;
  std::vector<Gap> gaps_;
  Buffer<double> conditional_;
};

}  // namespace adahmm
