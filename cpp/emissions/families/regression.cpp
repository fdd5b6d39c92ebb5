// Gaussians whose means are linear in earlier frames and in other columns.
//
// A frame with a missing input says nothing. A state's statistics are the moments of its residuals,
// then the products of each input with the inputs and the residuals.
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
  // The inputs, then each state's residuals.
  Index kept_rows() const override { return table.size + states * table.columns; }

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
          inputs_(emissions.table.size),
          differences_(emissions.residuals_) {}

   private:
    void score_block(double* rows) override {
      gather_inputs();
      subtract_means();
      score_each_state(rows, [&](Index s) -> Row {
        differences_.load(residuals(s).data(), frames, has_gaps);
        return differences_.score(s) * kept(0, 1).row(0);
      });
    }

    void add_block(const double* rows, Tally& tally) override {
      const Block& by_state = weights_by_state(rows);
      const auto inputs = kept(0, inputs_);
      double* sums = tally.reach(states * model_.size());
      for (Index s = 0; s < states; ++s, sums += model_.size()) {
        const Row weights = by_state.row(s) * inputs.row(0);
        differences_.load(residuals(s).data(), frames, has_gaps);
        differences_.accumulate(s, weights, sums);
        double* products = sums + model_.residuals_.moments().size();
        for (Index k = 0; k < inputs_; ++k, products += inputs_ + targets_) {
          const Row weighted = inputs.row(k) * weights;
          // The lower triangle will do.
          for (Index n = 0; n <= k; ++n) products[n] += (weighted * inputs.row(n)).sum();
          for (Index d = 0; d < targets_; ++d) {
            products[inputs_ + d] += (weighted * differences_.completed().row(d)).sum();
          }
        }
      }
    }

    // The first input is 1 for a frame that counts. For any other, all inputs and targets are 0.
    void gather_inputs() {
      auto inputs = kept(0, inputs_);
      Row counts = seen.row(0), is_seen;
      for (Index d = 1; has_gaps && d < targets_; ++d) counts = counts.max(seen.row(d));
      for (Index d = targets_; has_gaps && d < columns.size(); ++d) counts *= seen.row(d);
      const Index lagged = model_.lags_ * targets_;
      for (Index k = 0; k < lagged; ++k) {
        read(k % targets_, 1 + k / targets_, &inputs(1 + k, 0), is_seen.data());
        counts *= is_seen;
      }
      inputs.row(0) = counts;
      for (Index k = 0; k < lagged; ++k) {
        inputs.row(1 + k) = (inputs.row(1 + k) - model_.centres_[k % targets_]) * counts;
      }
      for (Index d = targets_; d < columns.size(); ++d) {
        inputs.row(1 + lagged + d - targets_) = (values.row(d) - model_.centres_[d]) * counts;
      }
      for (Index d = 0; d < targets_; ++d) {
        const double centre = model_.centres_[d], gap = std::numeric_limits<double>::quiet_NaN();
        for (Index t = 0; t < kBlock; ++t) {
          values(d, t) = (values(d, t) - centre) * counts[t] + (counts[t] > seen(d, t) ? gap : 0.0);
        }
      }
    }

    void subtract_means() {
      const Index count = states * targets_;
      double* all = kept(inputs_, count).data();
      for (Index s = 0; s < states; ++s) residuals(s) = values.topRows(targets_);
      const auto subtract = [all](Index row, Index t, Doubles means) {
        (Doubles::load(all + row * kBlock + t) - means).store(all + row * kBlock + t);
      };
      multiply<double>({model_.table.values, inputs_, 1}, kept(0, inputs_).data(), kBlock, count,
                       kBlock, inputs_, subtract);
    }

    Kept residuals(Index s) const { return kept(inputs_ + s * targets_, targets_); }

    const Regression& model_;
    const Index targets_, inputs_;
    Differences differences_;
  };

  const Gaussians residuals_;
  const std::vector<double> centres_;
  const Index lags_;
};

std::unique_ptr<Emissions> make_regression(const Columns& columns,
                                           const RegressionParameters& parameters,
                                           Threads threads) {
  return std::make_unique<Regression>(columns, parameters, threads);
}

void add_lagged(Table coefficients, const Index* states, Index frames, double* values) {
  const Index targets = coefficients.columns, lags = coefficients.size / targets;
  for (Index t = 0; t < frames; ++t) {
    for (Index d = 0; d < targets; ++d) {
      const double* coefficient = coefficients.at(states[t], d);
      for (Index lag = 1; lag <= std::min(lags, t); ++lag, coefficient += targets) {
        values[t * targets + d] += std::inner_product(coefficient, coefficient + targets,
                                                      values + (t - lag) * targets, 0.0);
      }
    }
  }
}

}  // namespace adahmm
