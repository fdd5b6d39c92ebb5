// Counts that share out each frame's total among the columns. The table holds log-probabilities.
//
// Where some counts are missing, the others are multinomial given their own total.
#include "emissions/counts.hpp"
#include "emissions/exponential_family.hpp"

namespace adahmm {

struct MultinomialTerms {
  using Support = Counts;
  static constexpr int kTerms = 1;
  static constexpr bool kHasConstant = false;

  static void expand(const auto& x, const auto&, auto terms) { terms.row(0) = x; }
  static Row log_base(const Block& x) {
    const LogFactorial& log_factorial = LogFactorial::get();
    const Row totals = x.colwise().sum();
    return totals.unaryExpr(std::cref(log_factorial)) - log_factorial.sum(x);
  }
};

class Multinomial : public ExponentialFamily<MultinomialTerms> {
 public:
  Multinomial(const Columns& own_columns, Table logs)
      : ExponentialFamily(own_columns, logs),
        probabilities_(
            Eigen::Map<const Matrix>(table.values, states, table.columns).array().exp()) {}

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<GapWorker>(*this); }

 private:
  class GapWorker : public Worker {
   public:
    explicit GapWorker(const Multinomial& emissions)
        : Worker(emissions), probabilities_(emissions.probabilities_) {}

   private:
    void score_block(double* rows) override {
      Worker::score_block(rows);
      each_gap([&](Index t, Index s, double total, double seen_share) {
        rows[t * stride + s] -= total * std::log(seen_share);
      });
    }

    // A missing count is filled with what the draws that gave the others would have given.
    void add_block(const double* rows, Tally& sums) override {
      Worker::add_block(rows, sums);
      if (has_gaps) load();
      double* counts = sums.reach(columns.size() * stride);
      each_gap([&](Index t, Index s, double total, double seen_share) {
        const double draws = rows[t * stride + s] * total / seen_share;
        for (Index d = 0; d < columns.size(); ++d) {
          counts[d * stride + s] += (1 - seen(d, t)) * draws * probabilities_(s, d);
        }
      });
    }

    // Calls use(frame, state, total of the seen counts, their probability) where some are missing.
    template <class Use>
    void each_gap(Use use) const {
      if (!has_gaps) return;
      for (Index t = 0; t < frames; ++t) {
        const double total = values.col(t).sum();
        if (total == 0 || seen.col(t).minCoeff() == 1) continue;
        for (Index s = 0; s < states; ++s) {
          const double seen_share = probabilities_.row(s).dot(seen.col(t).matrix());
          if (seen_share > 0) use(t, s, total, seen_share);
        }
      }
    }

    const Matrix& probabilities_;
  };

  Matrix probabilities_;
};

const ListedFamily<Multinomial> kMultinomial("multinomial");

}  // namespace adahmm
