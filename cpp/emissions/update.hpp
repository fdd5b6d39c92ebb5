// The M-step and MAP adaptation. Maximum likelihood is the case in which the old model has no say.
//
// Equation numbers are those of Zhang, Gatica-Perez and Bengio (2005).
#pragma once

#include "emissions/covariance_floor.hpp"
#include "emissions/gaussians.hpp"

namespace adahmm {

// How much of the old value stays: a fixed `alpha` (the paper's), or `relevance` frames' worth.
struct Prior {
  double alpha = 0, relevance = 0;
  double least_count = 0;  // a part that has seen no more than this is left as it is

  double old_share(double count) const {
    if (!(count > least_count)) return 1;
    return relevance > 0 ? relevance / (relevance + count) : alpha;
  }
};

// Raises the possible entries of a distribution to `floor` and scales down the rest, which is the
// most likely distribution that respects the floor.
inline void floor_distribution(double* row, const double* old, Index size, double floor) {
  for (bool changed = true; changed;) {
    double spare = 1, free = 0;
    for (Index n = 0; n < size; ++n) {
      if (old[n] == 0) continue;
      if (row[n] > floor) {
        free += row[n];
      } else {
        spare -= floor;
      }
    }
    changed = false;
    for (Index n = 0; n < size; ++n) {
      if (old[n] == 0) continue;
      const bool is_free = row[n] > floor;
      row[n] = is_free ? row[n] * (spare / free) : floor;
      changed |= is_free && row[n] < floor;
    }
  }
}

// Equations 3 and 6, for start, transition, mixture and symbol probabilities alike. With
// `by_entry`, each entry's own count decides its share, as Reynolds has it for mixture weights.
inline void update_distribution(const double* old, const double* counts, Index size, Prior prior,
                                bool by_entry, double floor, double* out) {
  double total = 0;
  for (Index n = 0; n < size; ++n) total += counts[n];
  if (prior.old_share(total) == 1) {
    std::copy_n(old, size, out);
    return;
  }
  for (Index n = 0; n < size; ++n) {
    const double kept = prior.old_share(by_entry && prior.relevance > 0 ? counts[n] : total);
    out[n] = kept * old[n] + (1 - kept) * counts[n] / total;
  }
  floor_distribution(out, old, size, floor);
}

class GaussianUpdate {
 public:
  // `moments` is Gaussians x MomentLayout.
  GaussianUpdate(const MixtureParameters& old, const double* moments, Prior prior, bool move_means)
      : old_(old),
        at_{old.features, has_matrices(old.form)},
        moments_(moments),
        prior_(prior),
        move_means_(move_means) {}

  void weights(double floor, double* out) const {
    const Index parts = old_.parts;
    std::vector<double> counts(parts);
    for (Index first = 0; first < old_.count(); first += parts) {
      for (Index m = 0; m < parts; ++m) counts[m] = moments(first + m)[at_.count];
      update_distribution(old_.weights + first, counts.data(), parts, prior_, true, floor,
                          out + first);
    }
  }

  // Equations 4 and 7.
  void means(double* out) const {
    for (Index g = 0; g < old_.count(); ++g) {
      for (Index d = 0; d < old_.features; ++d) *out++ = old_.mean(g)[d] + shift(g, d);
    }
  }

  // Equations 5 and 8. Shared covariances are the count-weighted average of the separate ones.
  void covariances(const double* floor, Threads threads, double* out) const {
    if (has_matrices(old_.form)) {
      matrices(floor, threads, out);
    } else {
      variances(floor, out);
    }
  }

 private:
  const double* moments(Index g) const { return moments_ + g * at_.size(); }
  double count(Index g, Index d) const { return moments(g)[at_.observed + d]; }

  // The new data's part in a blended average: `sum` is over `frames` frames.
  double new_part(double sum, double frames) const {
    const double kept = prior_.old_share(frames);
    return kept == 1 ? 0 : (1 - kept) * sum / frames;
  }

  double shift(Index g, Index d) const {
    return move_means_ ? new_part(moments(g)[at_.first() + d], count(g, d)) : 0;
  }

  // Equation 8, rearranged for moments about the old mean.
  double blend(double old, double second, double frames, double shift_product) const {
    return prior_.old_share(frames) * old + new_part(second, frames) - shift_product;
  }

  void variances(const double* floor, double* out) const {
    const Index features = old_.features;
    const double mean_floor = Eigen::Map<const Eigen::VectorXd>(floor, features).mean();
    for (Index g = 0; g < old_.count(); ++g) {
      double total = 0, frames = 0;
      for (Index d = 0; d < features; ++d) {
        const double variance = blend(old_.variance(g, d), moments(g)[at_.second() + d],
                                      count(g, d), shift(g, d) * shift(g, d));
        const bool is_seen = prior_.old_share(count(g, d)) < 1;
        if (old_.form == Form::diagonal) *out++ = is_seen ? std::max(variance, floor[d]) : variance;
        if (is_seen) total += count(g, d) * variance, frames += count(g, d);
      }
      if (old_.form == Form::spherical) {
        *out++ = frames > 0 ? std::max(total / frames, mean_floor) : old_.variance(g, 0);
      }
    }
  }

  Matrix matrix(Index g) const {
    const Index features = old_.features;
    Eigen::VectorXd shifts(features);
    for (Index d = 0; d < features; ++d) shifts[d] = shift(g, d);
    Matrix blended(features, features);
    for (Index d = 0; d < features; ++d) {
      for (Index e = 0; e <= d; ++e) {
        blended(d, e) = blended(e, d) =
            blend(old_.matrix(g)(d, e), moments(g)[at_.second() + d * features + e], count(g, 0),
                  shifts[d] * shifts[e]);
      }
    }
    return blended;
  }

  void matrices(const double* floor, Threads threads, double* out) const {
    const Index features = old_.features;
    const bool is_tied = old_.form == Form::tied;
    const Index distinct = is_tied ? 1 : old_.count();
    const double cycles = static_cast<double>(distinct) * std::pow(features, 3);
    parallel_for(distinct, cycles, threads, [&](Index target, int) {
      Matrix total = Matrix::Zero(features, features);
      double frames = 0;
      for (Index g = target; g < (is_tied ? old_.count() : target + 1); ++g) {
        if (prior_.old_share(count(g, 0)) == 1) continue;
        total += count(g, 0) * matrix(g);
        frames += count(g, 0);
      }
      Eigen::Map<Matrix>(out + target * features * features, features, features) =
          frames > 0 ? floor_covariance(total / frames, floor) : Matrix(old_.matrix(target));
    });
  }

  const MixtureParameters& old_;
  MomentLayout at_;
  const double* moments_;
  Prior prior_;
  bool move_means_;
};

// How many times larger than a new variance the sums were that it is a difference of. They are as
// large as the old Gaussian and its move.
inline double cancellation(const MixtureParameters& old, const MixtureParameters& updated) {
  double most = 0;
  for (Index g = 0; g < old.count(); ++g) {
    for (Index d = 0; d < old.features; ++d) {
      const double move = updated.mean(g)[d] - old.mean(g)[d];
      most = std::max(most, (old.variance(g, d) + move * move) / updated.variance(g, d));
    }
  }
  return most;
}

}  // namespace adahmm
