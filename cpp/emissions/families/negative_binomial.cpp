// Negative binomial counts. The table holds a mean m and a size r: the variance is m + m^2 / r.
//
// No few sums determine r, so the statistics are a histogram, as states x bins x columns. Counts
// below kExact have a bin each. Each octave above has kMoments sums of Chebyshev polynomials of
// the place within it, which give the sum of any smooth function of the counts to ten digits.
#include "emissions/counts.hpp"

namespace adahmm {

class NegativeBinomial : public TabledEmissions {
 public:
  static constexpr Index kParameters = 2;

  NegativeBinomial(const Columns& own_columns, Table parameters)
      : TabledEmissions(own_columns, parameters), rows_(table.columns * kRows * stride, 1.0) {
    for (Index d = 0; d < table.columns; ++d) {
      for (Index s = 0; s < states; ++s) {
        const double mean = table.at(s, d)[0], size = table.at(s, d)[1];
        const auto entry = [&](Index k) -> double& { return rows_[(d * kRows + k) * stride + s]; };
        entry(0) = -size * std::log1p(mean / size);
        entry(kSize) = size;
        entry(kShare) = mean / (mean + size);
        entry(kOffset) = entry(0) - rest_of_log_gamma(size);
        for (Index x = 1; x < kExact; ++x) {
          const auto count = static_cast<double>(x);
          entry(x) = entry(x - 1) + std::log((count - 1 + size) / count * entry(kShare));
        }
      }
    }
  }

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }

  Matrix statistics(const Sums& sums) const override {
    return by_state(sums.emissions, sums.emissions.size() / stride);
  }

 private:
  static constexpr int kFirstOctave = 6, kMoments = 12;
  static constexpr Index kExact = 1 << kFirstOctave;
  static_assert(kExact >= kStirlingFrom);
  // A column's rows: the log-probability of each small count, then what a larger one needs.
  enum : Index { kSize = kExact, kShare, kOffset, kRows };

  class Worker : public BlockScorer<Counts> {
   public:
    explicit Worker(const NegativeBinomial& emissions)
        : BlockScorer(emissions), rows_(emissions.rows_.data()) {}

   private:
    template <class Use>
    void each_count(Use use) const {
      for (Index d = 0; d < columns.size(); ++d) {
        for (Index t = 0; t < frames; ++t) {
          if (seen(d, t) != 0) use(d, t, values(d, t));
        }
      }
    }

    void score_block(double* rows) override {
      for (Index t = 0; t < frames; ++t) scale_row(blank_row.data(), rows + t * stride, stride, 1);
      each_count([&](Index d, Index t, double x) {
        const double* own = rows_ + d * kRows * stride;
        double* row = rows + t * stride;
        if (x < kExact) return add_row(row, own + static_cast<Index>(x) * stride, stride);
        const double base = x + LogFactorial::get()(x);
        for (Index s = 0; s < stride; s += kLanes) {
          // Stirling's formula for both gamma functions, arranged so that a huge size cancels
          // nothing.
          const Doubles size = Doubles::load(own + kSize * stride + s), ratio = Doubles(x) / size;
          const Doubles more = ratio + 1.0, log1p = log(more) + (ratio - (more - 1.0)) / more;
          const Doubles score = (size - 0.5) * log1p + stirling_rest(size + x) - base +
                                log((size + x) * Doubles::load(own + kShare * stride + s)) * x;
          (Doubles::load(row + s) + Doubles::load(own + kOffset * stride + s) + score)
              .store(row + s);
        }
      });
    }

    void add_block(const double* rows, Tally& sums) override {
      load();
      const Index step = columns.size() * stride;
      const int octaves = std::ilogb(std::max(values.maxCoeff(), kExact - 1.0)) + 1 - kFirstOctave;
      double* bins = sums.reach((kExact + octaves * kMoments) * step);
      each_count([&](Index d, Index t, double x) {
        const double* weights = rows + t * stride;
        double* own = bins + d * stride;
        if (x < kExact) return add_row(own + static_cast<Index>(x) * step, weights, stride);
        int exponent;
        const double place = 4 * std::frexp(x, &exponent) - 3;
        own += (kExact + (exponent - 1 - kFirstOctave) * kMoments) * step;
        double term = 1, before = place;
        for (int k = 0; k < kMoments; ++k, own += step) {
          for (Index s = 0; s < stride; s += kLanes) {
            multiply_add(Doubles::load(weights + s), term, Doubles::load(own + s)).store(own + s);
          }
          before = std::exchange(term, 2 * place * term - before);
        }
      });
    }

    const double* rows_;
  };

  Buffer<double> rows_;  // columns x kRows x stride
};

const ListedFamily<NegativeBinomial> kNegativeBinomial("negative_binomial");

}  // namespace adahmm
