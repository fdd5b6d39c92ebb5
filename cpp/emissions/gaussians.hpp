// Gaussian mixture parameters, and what scoring derives from them.
#pragma once

#include <Eigen/Cholesky>

#include "base/parallel.hpp"

namespace adahmm {

enum class Form { diagonal, spherical, full, tied };
constexpr bool has_matrices(Form form) { return form == Form::full || form == Form::tied; }

// The caller's arrays. Covariances are G x D (diagonal), G (spherical), G x D x D (full) or D x D.
struct MixtureParameters {
  Index states, parts, features;
  Form form;
  const double *weights, *means, *covariances;

  Index count() const { return states * parts; }
  const double* mean(Index g) const { return means + g * features; }
  Eigen::Map<const Matrix> matrix(Index g) const {
    return {covariances + (form == Form::tied ? 0 : g) * features * features, features, features};
  }
  double variance(Index g, Index d) const {
    if (has_matrices(form)) return matrix(g)(d, d);
    return covariances[form == Form::spherical ? g : g * features + d];
  }
};

// Weighted moments of frames about each Gaussian's current mean.
struct MomentLayout {
  Index features;
  bool is_full;

  static constexpr Index count = 0, observed = 1;  // `observed` is a count for each feature
  Index first() const { return observed + features; }
  Index second() const { return first() + features; }
  Index size() const { return second() + (is_full ? features * features : features); }
};

constexpr double kHalfLog2Pi = 0.9189385332046728;

class Gaussians : public MixtureParameters {
 public:
  Gaussians(const MixtureParameters& parameters, Threads threads)
      : MixtureParameters(parameters),
        is_full(has_matrices(form)),
        inverse_variances(count(), features),
        log_peaks(count()) {
    for (Index g = 0; g < count(); ++g) {
      for (Index d = 0; d < features; ++d) {
        const double spread = variance(g, d);
        if (!(spread > 1e-300 && spread < kInfinity)) {
          refuse("covariances must be positive and finite, but Gaussian ", g, " has the variance ",
                 spread, " in feature ", d);
        }
        if (!std::isfinite(mean(g)[d])) {
          refuse("means must be finite, but Gaussian ", g, " has ", mean(g)[d], " in feature ", d);
        }
        inverse_variances(g, d) = spread;
      }
    }
    if (is_full) {
      factorise(threads);
    } else {
      log_deviations = 0.5 * inverse_variances.array().log() + kHalfLog2Pi;
      log_peaks = -log_deviations.rowwise().sum();
      inverse_variances = inverse_variances.cwiseInverse();
    }
    for (Index g = 0; g < count(); ++g) log_peaks[g] += std::log(weights[g]);
  }

  // A lower triangular matrix that turns differences from the mean into unit normals.
  const Matrix& whitener(Index g) const { return whiteners_[form == Form::tied ? 0 : g]; }
  const Matrix& precision(Index g) const { return precisions_[form == Form::tied ? 0 : g]; }
  MomentLayout moments() const { return {features, is_full}; }

  const bool is_full;
  Matrix inverse_variances;   // the diagonal of each precision matrix
  Matrix log_deviations;      // log(deviation * sqrt(2 pi)); diagonal forms only
  Eigen::VectorXd log_peaks;  // log(weight * density at the mean)

 private:
  void factorise(Threads threads) {
    const Index distinct = form == Form::tied ? 1 : count();
    whiteners_.resize(distinct);
    precisions_.resize(distinct);
    const double cycles = static_cast<double>(distinct) * std::pow(features, 3);
    parallel_for(distinct, cycles, threads, [&](Index g, int) {
      const Eigen::LLT<Matrix> factor(matrix(g));
      if (factor.info() != Eigen::Success || !matrix(g).allFinite()) {
        refuse("covariances must be positive definite, but that of Gaussian ", g, " is not");
      }
      whiteners_[g] = factor.matrixL().solve(Matrix::Identity(features, features));
      precisions_[g].noalias() = whiteners_[g].transpose() * whiteners_[g];
    });
    for (Index g = 0; g < count(); ++g) {
      inverse_variances.row(g) = precision(g).diagonal();
      log_peaks[g] = (whitener(g).diagonal().array().log() - kHalfLog2Pi).sum();
    }
  }

  std::vector<Matrix> whiteners_, precisions_;
};

}  // namespace adahmm
