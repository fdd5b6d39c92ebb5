// Student's t in each column. The table holds a mean, a scale, the degrees of freedom n, and the
// log-density at the mean.
//
// A value z scales from the mean is Gaussian given a hidden precision, which is expected to be
// u = (n + 1) / (n + z^2). The statistics are sums of 1, u, u z, u z^2 and log(1 + z^2 / n).
#include "emissions/blocks.hpp"

namespace adahmm {

class StudentT : public TabledEmissions {
 public:
  static constexpr Index kParameters = 4;
  using TabledEmissions::TabledEmissions;

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }
  double cycles() const override { return static_cast<double>(8 * states * table.columns); }
  Matrix statistics(const Sums& sums) const override {
    return by_state(sums.emissions, table.columns * kSums);
  }

 private:
  static constexpr Index kSums = 5;

  class Worker : public BlockScorer<Reals> {
   public:
    explicit Worker(const StudentT& emissions) : BlockScorer(emissions), table_(emissions.table) {}

   private:
    void measure(Index s, Index d) {
      const double* own = table_.at(s, d);
      z_ = ((values.row(d) - own[0]) * (1 / own[1])).max(-1e150).min(1e150);
      tail_ = 1 + z_.square() * (1 / own[2]);
    }

    void score_block(double* rows) override {
      score_each_state(rows, [&](Index s) {
        Row total = Row::Zero();
        for (Index d = 0; d < columns.size(); ++d) {
          const double* own = table_.at(s, d);
          measure(s, d);
          total += seen.row(d) * (own[3] - 0.5 * (own[2] + 1) * tail_.log());
        }
        return total;
      });
    }

    void add_block(const double* rows, Tally& tally) override {
      load();
      const Block& by_state = weights_by_state(rows);
      double* all = tally.reach(columns.size() * kSums * stride);
      for (Index s = 0; s < states; ++s) {
        for (Index d = 0; d < columns.size(); ++d) {
          measure(s, d);
          const Row weights = by_state.row(s) * seen.row(d);
          const Row precisions = weights * (1 + 1 / table_.at(s, d)[2]) / tail_;
          const Row pulls = precisions * z_;
          const double sums[kSums] = {weights.sum(), precisions.sum(), pulls.sum(),
                                      (pulls * z_).sum(), (weights * tail_.log()).sum()};
          for (Index k = 0; k < kSums; ++k) all[(d * kSums + k) * stride + s] += sums[k];
        }
      }
    }

    const Table table_;
    Row z_, tail_;
  };
};

const ListedFamily<StudentT> kStudentT("student_t");

}  // namespace adahmm
