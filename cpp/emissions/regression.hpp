// Gaussians whose means are linear in earlier frames and in other columns.
//
// A frame with a missing input says nothing. A state's statistics are the moments of its residuals,
// then the products of each input with the inputs and the residuals.
#pragma once

#include "emissions/blocks.hpp"
#include "emissions/differences.hpp"

namespace adahmm {

class Regression : public TabledEmissions {
 public:
  Regression(const Columns& own_columns, const RegressionParameters& parameters, Threads threads)
      : TabledEmissions(own_columns, parameters.coefficients),
        residuals_(simplest(parameters.residuals), threads),
        centres_(parameters.centres),
        lags_(parameters.lags) {}

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }
  double cycles() const override { return static_cast<double>(states * (40 + size())) / 8; }

  Matrix statistics(const Sums& sums) const override {
    return Matrix::NullaryExpr(states, size(),
                               [&](Index s, Index k) { return sums.emissions[s * size() + k]; });
  }

 private:
  // A matrix of one variance is diagonal, and that is far less work.
  static MixtureParameters simplest(MixtureParameters residuals) {
    if (residuals.features == 1 && residuals.form == Form::full) residuals.form = Form::diagonal;
    return residuals;
  }

  Index size() const {
    return residuals_.moments().size() + table.size * (table.size + table.columns);
  }

  class Worker : public BlockScorer<Reals> {
   public:
    explicit Worker(const Regression& emissions)
        : BlockScorer(emissions),
          model_(emissions),
          targets_(emissions.table.columns),
          inputs_(emissions.table.size, kBlock),
          residuals_(targets_, kBlock),
          differences_(emissions.residuals_) {}

   private:
    void score_block(double* rows) override {
      gather_inputs();
      score_each_state(rows, [&](Index s) -> Row {
        load_residuals(s);
        return differences_.score(s) * inputs_.row(0);
      });
    }

    void add_block(const double* rows, Tally& tally) override {
      gather_inputs();
      const Block& by_state = weights_by_state(rows);
      const Index count = inputs_.rows();
      double* sums = tally.reach(states * model_.size());
      for (Index s = 0; s < states; ++s, sums += model_.size()) {
        const Row weights = by_state.row(s) * inputs_.row(0);
        load_residuals(s);
        differences_.accumulate(s, weights, sums);
        double* products = sums + model_.residuals_.moments().size();
        for (Index k = 0; k < count; ++k, products += count + targets_) {
          const Row weighted = inputs_.row(k) * weights;
          // The lower triangle will do.
          for (Index n = 0; n <= k; ++n) products[n] += (weighted * inputs_.row(n)).sum();
          for (Index d = 0; d < targets_; ++d) {
            products[count + d] += (weighted * differences_.completed().row(d)).sum();
          }
        }
      }
    }

    // The first input is 1 for a frame that counts. For any other, all inputs and targets are 0.
    void gather_inputs() {
      Row counts = seen.row(0), is_seen;
      for (Index d = 1; d < targets_; ++d) counts = counts.max(seen.row(d));
      Index k = 1;
      for (Index lag = 1; lag <= model_.lags_; ++lag) {
        for (Index d = 0; d < targets_; ++d, ++k) {
          read(d, lag, &inputs_(k, 0), is_seen.data());
          inputs_.row(k) -= model_.centres_[d];
          counts *= is_seen;
        }
      }
      for (Index d = targets_; d < columns.size(); ++d, ++k) {
        inputs_.row(k) = values.row(d) - model_.centres_[d];
        counts *= seen.row(d);
      }
      inputs_.row(0) = counts;
      for (k = 1; k < inputs_.rows(); ++k) inputs_.row(k) *= counts;
      for (Index d = 0; d < targets_; ++d) {
        const double centre = model_.centres_[d], gap = std::numeric_limits<double>::quiet_NaN();
        for (Index t = 0; t < kBlock; ++t) {
          values(d, t) = (values(d, t) - centre) * counts[t] + (counts[t] > seen(d, t) ? gap : 0.0);
        }
      }
    }

    void load_residuals(Index s) {
      const auto subtract = [from = values.data(), to = residuals_.data()](Index d, Index t,
                                                                           Doubles means) {
        (Doubles::load(from + d * kBlock + t) - means).store(to + d * kBlock + t);
      };
      multiply<double>({model_.table.at(s, 0), inputs_.rows(), 1}, inputs_.data(), kBlock, targets_,
                       kBlock, inputs_.rows(), subtract);
      differences_.load(residuals_, frames);
    }

    const Regression& model_;
    const Index targets_;
    Block inputs_, residuals_;
    Differences differences_;
  };

  const Gaussians residuals_;
  const std::vector<double> centres_;
  const Index lags_;
};

}  // namespace adahmm
