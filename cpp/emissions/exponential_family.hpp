// Families whose log-density is linear in a few terms of each value, as are their statistics.
//
// A Family has Support, kTerms, expand(x, seen, terms) and, unless it is zero, log_base(x). With
// kHasConstant, a term that is 1 wherever the value is seen comes before those. The table holds the
// terms' coefficients, and the statistics are the terms' weighted sums.
//
// A block's terms are each column's constant, then each column's other terms, then a row of ones.
// That row stands for all the constants in a block without gaps.
#pragma once

#include "emissions/blocks.hpp"

namespace adahmm {

template <class Family>
class ExponentialFamily : public TabledEmissions {
 public:
  static constexpr Index kParameters = Family::kHasConstant + Family::kTerms;

  ExponentialFamily(const Columns& own_columns, Table coefficients)
      : TabledEmissions(own_columns, coefficients),
        constants_(Family::kHasConstant ? table.columns : 0),
        depth_(table.columns * kParameters),
        coefficients_((depth_ + 1) * stride, 0.0) {
    for (Index s = 0; s < states; ++s) {
      for (Index k = 0; k < depth_; ++k) {
        const double coefficient = std::max(table.at(s, 0)[k], kForbidden);
        forbids_ |= coefficient == kForbidden;
        coefficients_[row_of(k) * stride + s] = coefficient;
        if (row_of(k) < constants_) coefficients_[depth_ * stride + s] += coefficient;
      }
    }
  }

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }
  Index kept_rows() const override { return depth_ + 1; }

  Matrix statistics(const Sums& sums) const override {
    const Matrix rows = by_state(sums.emissions, depth_ + 1);
    return Matrix::NullaryExpr(states, depth_, [&](Index s, Index k) {
      return rows(s, row_of(k)) + (row_of(k) < constants_ ? rows(s, depth_) : 0);
    });
  }

 protected:
  class Worker : public BlockScorer<typename Family::Support> {
   public:
    explicit Worker(const ExponentialFamily& emissions)
        : Worker::BlockScorer(emissions), model_(emissions) {}

   protected:
    void score_block(double* rows) override {
      const Index stride = model_.stride, frames = this->frames;
      expand();
      if constexpr (requires { Family::log_base(this->values); })
        base_ = Family::log_base(this->values);
      this->score_states(rows, [&](double* to) {
        const auto store = [to, base = base_.data()](Index s, Index t, Doubles scores) {
          (scores + Doubles::load(base + t)).store(to + s * kBlock + t);
        };
        const auto [first, count] = used_terms();
        multiply<double>({&model_.coefficients_[first * stride], 1, stride},
                         this->kept(first, count).data(), kBlock, model_.states, frames, count,
                         this->prefetcher.during(model_.states * kBlock / kLanes, store));
      });
      if (!model_.forbids_) return;
      std::replace_if(
          rows, rows + frames * stride, [](double score) { return score < kForbidden / 2; },
          -kInfinity);
    }

    void add_block(const double* rows, Tally& sums) override {
      const Index stride = model_.stride;
      const auto [first, count] = used_terms();
      multiply<double>({this->kept(first, count).data(), kBlock, 1}, rows, stride, count, stride,
                       this->frames,
                       AddTo{sums.reach((first + count) * stride) + first * stride, stride});
    }

   private:
    // The first of the rows that the block uses, and their number.
    std::pair<Index, Index> used_terms() const {
      const Index constants = model_.constants_, depth = model_.depth_;
      if (constants > 0 && !this->has_gaps) return {constants, depth + 1 - constants};
      return {0, depth};
    }

    void expand() {
      const Index constants = model_.constants_;
      for (Index d = 0; d < this->values.rows(); ++d) {
        Family::expand(this->values.row(d), this->seen.row(d),
                       this->kept(constants + d * Family::kTerms, Family::kTerms));
      }
      if (this->has_gaps) this->kept(0, constants) = this->seen.topRows(constants);
      this->kept(model_.depth_, 1).setOnes();
    }

    const ExponentialFamily& model_;
    Row base_ = Row::Zero();  // the log of the base measure
  };

 private:
  // Stands in for the log of probability zero, whose product with an absent term must be zero.
  static constexpr double kForbidden = -1e250;

  // Among a block's terms, of a state's parameter k.
  Index row_of(Index k) const {
    const Index d = k / kParameters, term = k % kParameters - Family::kHasConstant;
    return term < 0 ? d : constants_ + d * Family::kTerms + term;
  }

  const Index constants_, depth_;
  Buffer<double> coefficients_;  // (depth + 1) x stride
  bool forbids_ = false;
};

}  // namespace adahmm
