// EM for the shift of some frames under which a mixture of diagonal Gaussians fits them best.
#pragma once

#include "base/exponential.hpp"
#include "base/multiply.hpp"

namespace adahmm {

struct DiagonalMixture {
  const double* weights;
  const double *means, *variances;  // Gaussians x features
  Index gaussians, features;
};

class ShiftFinder {
 public:
  explicit ShiftFinder(const DiagonalMixture& model)
      : model_(model),
        width_(round_up(model.gaussians, kLanes)),
        terms_(round_up(3 * model.features, kLanes)),
        log_weights_(width_, -kInfinity),
        factors_(terms_ * width_, 0),
        sums_(model.gaussians * terms_, 0) {
    for (Index g = 0; g < model.gaussians; ++g) log_weights_[g] = std::log(model.weights[g]);
    for (Index n = 0; n < model.gaussians * model.features; ++n) {
      precisions_.push_back(1 / model.variances[n]);
      log_variances_.push_back(std::log(2 * std::numbers::pi * model.variances[n]));
    }
  }

  // `frames` is count x features, with NaN where a value is missing.
  void find(const double* frames, Index count, Index n_steps, double* shift) {
    const Index features = model_.features, gaussians = model_.gaussians;
    // Log densities are linear in these terms: the values, whether each was seen, and their
    // squares.
    double* expanded = expanded_.reserve(count * terms_);
    std::fill_n(expanded, count * terms_, 0.0);
    for (Index t = 0; t < count; ++t) {
      double* row = expanded + t * terms_;
      for (Index d = 0; d < features; ++d) {
        const double value = frames[t * features + d], seen = value == value ? value : 0;
        row[d] = seen, row[features + d] = value == value, row[2 * features + d] = seen * seen;
      }
    }
    double* shares = shares_.reserve(count * width_);
    std::fill_n(shift, features, 0.0);
    for (Index step = 0; step < n_steps; ++step) {
      set_factors(shift);
      multiply(Strided<double>{expanded, terms_, 1}, factors_.data(), width_, count, width_,
               3 * features, StoreTo<double>{shares, width_});
      for (double* row = shares; row < shares + count * width_; row += width_) {
        add_row(row, log_weights_.data(), width_);
        softmax_row(row, width_, row_max(row, width_), 1);
      }
      multiply(Strided<double>{shares, 1, width_}, expanded, terms_, gaussians, 2 * features, count,
               StoreTo<double>{sums_.data(), terms_});
      for (Index d = 0; d < features; ++d) {
        double residual = 0, weight = 0;
        for (Index g = 0, n = d; g < gaussians; ++g, n += features) {
          const double sum = sums_[g * terms_ + d], seen = sums_[g * terms_ + features + d];
          residual += precisions_[n] * (sum - seen * model_.means[n]);
          weight += precisions_[n] * seen;
        }
        shift[d] = residual / std::max(weight, 1e-300);
      }
    }
  }

 private:
  void set_factors(const double* shift) {
    const Index features = model_.features;
    for (Index d = 0; d < features; ++d) {
      for (Index g = 0, n = d; g < model_.gaussians; ++g, n += features) {
        const double mean = model_.means[n] + shift[d], precision = precisions_[n];
        factors_[d * width_ + g] = precision * mean;
        factors_[(features + d) * width_ + g] = -(precision * mean * mean + log_variances_[n]) / 2;
        factors_[(2 * features + d) * width_ + g] = -precision / 2;
      }
    }
  }

  const DiagonalMixture& model_;
  const Index width_, terms_;
  std::vector<double> precisions_, log_variances_;
  Buffer<double> log_weights_, factors_, sums_, expanded_, shares_;
};

}  // namespace adahmm
