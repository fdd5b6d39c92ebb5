// Missing values under full covariances, as corrections to the expansion.
//
// The expansion reads a missing value as z = 0. Let m be a frame's missing features, P a Gaussian's
// precision, and pull = (P (z - mean))[m]. Given the rest, those features have the covariance
// C = inverse(P[m, m]) and the mean -C pull. The marginal density is the joint one at that mean,
// divided by the conditional's peak. Lanes run over Gaussians, so only missing values cost time.
#pragma once

#include <bit>

#include "emissions/expansion.hpp"

namespace adahmm {

// What every thread shares. A bit of a 64-bit word stands for each feature.
class GapTables {
 public:
  static bool suit(const Expansion& expansion) {
    return expansion.model.is_full && expansion.model.features <= 64 && !expansion.is_unused();
  }

  explicit GapTables(const Expansion& terms)
      : expansion(terms),
        features(terms.model.features),
        groups(divide_up(terms.model.count(), kLanes)),
        term_of(features * features),
        log_units(kHalfLog2Pi - terms.scale.array().log()),
        rows_(groups * features * (features + 1) * kLanes, 0.0) {
    terms.each_product([&](Index k, Index d, Index e) {
      term_of[d * features + e] = term_of[e * features + d] = k;
    });
    const Gaussians& model = terms.model;
    for (Index g = 0; g < groups * kLanes; ++g) {
      // Nobody reads the results for these, which only have to stay finite.
      const bool is_idle = g >= model.count() || terms.is_sharp[g];
      for (Index d = 0; d < features; ++d) {
        double* own = &rows_[(g / kLanes * features + d) * (features + 1) * kLanes + g % kLanes];
        own[d * kLanes] = 1;
        for (Index e = 0; e < features && !is_idle; ++e) {
          const double entry = model.precision(g)(d, e) / terms.scale[d];
          own[e * kLanes] = entry / terms.scale[e];
          own[features * kLanes] -= entry * (model.mean(g)[e] - terms.centre[e]);
        }
      }
    }
  }

  // For a group of Gaussians, a vector for each entry of row d of P, then one for -(P mean)[d].
  const double* row(Index group, Index d) const {
    return &rows_[(group * features + d) * (features + 1) * kLanes];
  }

  const Expansion& expansion;
  const Index features, groups;
  std::vector<Index> term_of;      // the product of features d and e
  const Eigen::ArrayXd log_units;  // log(sqrt(2 pi) / scale)

 private:
  Buffer<double> rows_;
};

// One thread's scratch space.
class Gaps {
 public:
  explicit Gaps(const GapTables& tables)
      : tables_(tables),
        features_(tables.features),
        count_(tables.expansion.model.count()),
        z_(kBlock * features_, 0.0),
        conditional_(features_ * features_ * kLanes, 0.0) {}

  // Finds the gaps in a block of rows, and sorts its frames so that like ones are neighbours.
  template <class Real>
  void load(const Real* rows, Index frames) {
    const double *centre = tables_.expansion.centre.data(), *scale = tables_.expansion.scale.data();
    frames_.clear();
    for (Index t = 0; t < frames; ++t, rows += features_) {
      std::uint64_t pattern = 0;
      for (Index d = 0; d < features_; ++d) pattern |= std::uint64_t{rows[d] != rows[d]} << d;
      if (pattern == 0) continue;
      frames_.emplace_back(pattern, t);
      double* z = &z_[t * features_];
      for (Index d = 0; d < features_; ++d) z[d] = (rows[d] - centre[d]) * scale[d];
      for (; pattern != 0; pattern &= pattern - 1) z[std::countr_zero(pattern)] = 0;
    }
    std::ranges::sort(frames_);
  }

  // Turns Gaussians x kBlock joint log-densities into marginal ones.
  template <class Real>
  void correct_scores(Real* scores) {
    each_gap<true>([&](Index first, Index t, Doubles gain) {
      double lanes[kLanes];
      gain.store(lanes);
      for (Index n = 0; n < std::min(kLanes, count_ - first); ++n) {
        scores[(first + n) * kBlock + t] += static_cast<Real>(lanes[n]);
      }
    });
  }

  // Adds to the terms x step sums what the missing values are expected to contribute, given
  // Gaussians x kBlock weights.
  template <class Real>
  void correct_sums(const Real* weights, double* sums, Index step) {
    each_gap<false>([&](Index first, Index t, Doubles) {
      double lanes[kLanes] = {};
      for (Index n = 0; n < std::min(kLanes, count_ - first); ++n) {
        lanes[n] = weights[(first + n) * kBlock + t];
      }
      const Doubles weight = Doubles::load(lanes);
      const auto add = [to = sums + first, step](Index k, Doubles a, Doubles b) {
        multiply_add(a, b, Doubles::load(to + k * step)).store(to + k * step);
      };
      const double* z = &z_[t * features_];
      for (Index a = 0, features = features_; a < size_; ++a) {
        const Index* terms = &tables_.term_of[missing_[a] * features];
        const Doubles weighted = weight * means_[a];
        add(1 + missing_[a], weight, means_[a]);
        for (Index e = 0; e < features; ++e) add(terms[e], weighted, z[e]);
        for (Index b = 0; b <= a; ++b) {
          add(terms[missing_[b]], weight, multiply_add(means_[a], means_[b], covariance(a, b)));
        }
      }
    });
  }

 private:
  Doubles covariance(Index a, Index b) const {
    return Doubles::load(&conditional_[(a * size_ + b) * kLanes]);
  }

  // Calls use(first Gaussian of a group, frame, gain in log-density), with the conditional ready.
  template <bool Scores, class Use>
  void each_gap(Use use) {
    for (Index group = 0; group < tables_.groups; ++group) {
      std::uint64_t last = 0;
      Doubles peak = 0.0;
      for (const auto& [pattern, t] : frames_) {
        if (pattern != std::exchange(last, pattern)) peak = condition<Scores>(group, pattern);
        Doubles pulls[64], gain = 0.0;
        for (Index a = 0; a < size_; ++a) pulls[a] = pull(group, missing_[a], &z_[t * features_]);
        for (Index a = 0; a < size_; ++a) {
          Doubles mean = 0.0;
          for (Index b = 0; b < size_; ++b) mean = mean - covariance(a, b) * pulls[b];
          means_[a] = mean;
          gain = multiply_add(mean, pulls[a], gain);
        }
        use(group * kLanes, t, gain * -0.5 - peak);
      }
    }
  }

  Doubles pull(Index group, Index d, const double* z) const {
    const double* row = tables_.row(group, d);
    // Two sums, since one would wait for each addition.
    Doubles even = Doubles::load(row + features_ * kLanes), odd = 0.0;
    Index e = 0;
    for (; e + 1 < features_; e += 2) {
      even = multiply_add(Doubles::load(row + e * kLanes), z[e], even);
      odd = multiply_add(Doubles::load(row + (e + 1) * kLanes), z[e + 1], odd);
    }
    if (e < features_) even = multiply_add(Doubles::load(row + e * kLanes), z[e], even);
    return even + odd;
  }

  // Inverts P[m, m] by Gauss-Jordan sweeps. With `Scores`, returns the log of the conditional's
  // peak.
  template <bool Scores>
  Doubles condition(Index group, std::uint64_t pattern) {
    for (size_ = 0; pattern != 0; pattern &= pattern - 1)
      missing_[size_++] = std::countr_zero(pattern);
    const auto at = [this](Index a, Index b) { return &conditional_[(a * size_ + b) * kLanes]; };
    for (Index a = 0; a < size_; ++a) {
      const double* row = tables_.row(group, missing_[a]);
      for (Index b = 0; b < size_; ++b) Doubles::load(row + missing_[b] * kLanes).store(at(a, b));
    }
    Doubles peak = 0.0, product = 1.0;
    for (Index p = 0; p < size_; ++p) {
      const Doubles pivot = covariance(p, p), inverse = Doubles(1.0) / pivot;
      Doubles(1.0).store(at(p, p));
      for (Index c = 0; c < size_; ++c) (covariance(p, c) * inverse).store(at(p, c));
      for (Index r = 0; r < size_; ++r) {
        if (r == p) continue;
        const Doubles factor = covariance(r, p);
        Doubles(0.0).store(at(r, p));
        for (Index c = 0; c < size_; ++c)
          (covariance(r, c) - factor * covariance(p, c)).store(at(r, c));
      }
      if constexpr (Scores) {
        product = product * pivot;
        peak = peak - tables_.log_units[missing_[p]];
        // The pivots of a Gaussian that is not sharp lie within about 1e25 of 1.
        if (p % 8 == 7 || p == size_ - 1) peak = peak + log(std::exchange(product, 1.0)) * 0.5;
      }
    }
    return peak;
  }

  const GapTables& tables_;
  const Index features_, count_;
  std::vector<std::pair<std::uint64_t, Index>> frames_;  // each pattern, and a frame that has it
  Buffer<double> z_;                                     // kBlock x features
  Buffer<double> conditional_;                           // size x size vectors
  Index size_ = 0, missing_[64];
  Doubles means_[64];
};

}  // namespace adahmm
