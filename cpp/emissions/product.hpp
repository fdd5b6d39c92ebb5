// Emissions of several factors that are independent given the state, so that their scores add.
#pragma once

#include "emissions/emissions.hpp"

namespace adahmm {

class ProductEmissions : public Emissions {
 public:
  using Factors = std::span<const std::unique_ptr<Emissions>>;

  explicit ProductEmissions(Factors factors)
      : Emissions(factors[0]->data, factors[0]->states), factors_(factors) {}

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(factors_); }

  double cycles() const override {
    double total = 0;
    for (const auto& factor : factors_) total += factor->cycles();
    return total;
  }

  Index kept_bytes() const override {
    Index total = 8 * states;
    for (const auto& factor : factors_) total += factor->kept_bytes();
    return total;
  }

 private:
  class Worker : public Scorer {
   public:
    explicit Worker(Factors factors) {
      for (const auto& factor : factors) scorers_.push_back(factor->scorer());
    }

    void score(Spans spans, double* rows, Index stride, bool keep) override {
      const Index size = count_frames(spans) * stride;
      scorers_[0]->score(spans, rows, stride, keep);
      for (const auto& scorer : std::span(scorers_).subspan(1)) {
        scorer->score(spans, spare_.reserve(size), stride, keep);
        Eigen::Map<Eigen::ArrayXd>(rows, size) += Eigen::Map<Eigen::ArrayXd>(spare_.data(), size);
      }
    }

    void accumulate(Spans spans, const double* rows, Index stride, Sums& sums) override {
      sums.factors.resize(scorers_.size());
      for (std::size_t n = 0; n < scorers_.size(); ++n) {
        scorers_[n]->accumulate(spans, rows, stride, sums.factors[n]);
      }
    }

   private:
    std::vector<std::unique_ptr<Scorer>> scorers_;
    Buffer<double> spare_;
  };

  Factors factors_;
};

}  // namespace adahmm
