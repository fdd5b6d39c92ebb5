// Families whose log-density is linear in a few terms of each value, as are their statistics.
//
// A Family has Support, kTerms, expand(x, seen, terms) and, unless it is zero, log_base(x). The
// table holds the terms' coefficients, and the statistics are the terms' weighted sums.
#pragma once

#include "emissions/blocks.hpp"

namespace adahmm {

template <class Family>
class ExponentialFamily : public TabledEmissions {
 public:
  static constexpr Index kParameters = Family::kTerms;

  ExponentialFamily(const Columns& own_columns, Table coefficients)
      : TabledEmissions(own_columns, coefficients),
        depth_(table.columns * table.size),
        coefficients_((depth_ + 1) * stride, 0.0) {
    for (Index s = 0; s < states; ++s) {
      for (Index k = 0; k < depth_; ++k) {
        const double coefficient = table.at(s, 0)[k];
        forbids_ |= coefficient <= kForbidden;
        coefficients_[k * stride + s] = std::max(coefficient, kForbidden);
      }
      coefficients_[depth_ * stride + s] = 1;
    }
  }

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }
  Matrix statistics(const Sums& sums) const override { return by_state(sums.emissions, depth_); }

 protected:
  class Worker : public BlockScorer<typename Family::Support> {
   public:
    explicit Worker(const ExponentialFamily& emissions)
        : Worker::BlockScorer(emissions),
          model_(emissions),
          terms_(Block::Zero(model_.depth_ + 1, kBlock)) {}

   protected:
    void score_block(double* rows) override {
      const Index depth = model_.depth_, stride = model_.stride, frames = this->frames;
      expand();
      if constexpr (requires { Family::log_base(this->values); })
        terms_.row(depth) = Family::log_base(this->values);
      const auto store = [rows, stride, blank = this->blank_row.data()](Index t, Index s,
                                                                        Doubles scores) {
        (scores + Doubles::load(blank + s)).store(rows + t * stride + s);
      };
      multiply<double>({terms_.data(), 1, kBlock}, model_.coefficients_.data(), stride, frames,
                       stride, depth + 1, store);
      if (!model_.forbids_) return;
      std::replace_if(
          rows, rows + frames * stride, [](double score) { return score < kForbidden / 2; },
          -kInfinity);
    }

    void add_block(const double* rows, Tally& sums) override {
      const Index depth = model_.depth_, stride = model_.stride;
      expand();
      multiply<double>({terms_.data(), kBlock, 1}, rows, stride, depth, stride, this->frames,
                       AddTo{sums.reach(depth * stride), stride});
    }

   private:
    void expand() {
      for (Index d = 0; d < this->values.rows(); ++d) {
        Family::expand(this->values.row(d), this->seen.row(d),
                       terms_.template middleRows<Family::kTerms>(d * Family::kTerms));
      }
    }

    const ExponentialFamily& model_;
    Block terms_;  // those of each column in turn, then the log of the base measure
  };

 private:
  // Stands in for the log of probability zero, whose product with an absent term must be zero.
  static constexpr double kForbidden = -1e250;

  const Index depth_;
  Buffer<double> coefficients_;  // (depth + 1) x stride
  bool forbids_ = false;
};

}  // namespace adahmm
