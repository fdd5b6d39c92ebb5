// Counts or sizes whose log mean is linear in other columns: generalised linear models.
//
// The first column is emitted. Its row of the table holds the intercept, the size or shape, and
// the mass at zero. Each other column is a regressor, whose row holds a slope and a centre.
//
// With the terms z = (1, regressors less their centres), the statistics are the sums that Fisher
// scoring needs: the information z z' and the score z of the log mean, and then `kOthers` more.
#include "emissions/counts.hpp"

namespace adahmm {
namespace {

// Of one frame in one state. `others` count the frames that tell of the mean, and then hold what
// the family's remaining parameters need. The last is a score, which is zero at the best fit.
constexpr Index kOthers = 4;
struct Sensitivity {
  Row information, score, others[kOthers];
};

class PoissonCounts {
 public:
  using Support = Counts;
  explicit PoissonCounts(const double*) {}

  Row log_density(const Row& x, const Row& log_mean) const {
    return x * log_mean - log_mean.exp() - x.unaryExpr(std::cref(LogFactorial::get()));
  }
  Sensitivity sensitivity(const Row& x, const Row& log_mean) const {
    const Row mean = log_mean.exp();
    return {mean, x - mean, {Row::Ones(), Row::Zero(), Row::Zero(), Row::Zero()}};
  }
};

// The others end with the squared score of the log size, and that score.
class NegativeBinomialCounts {
 public:
  using Support = Counts;
  explicit NegativeBinomialCounts(const double* own) : size_(own[1]) {
    for (Index n = 0; n < kExact; ++n) {
      const double next = size_ + static_cast<double>(n);
      rising_[n + 1] = rising_[n] + std::log(next);
      slope_[n + 1] = slope_[n] + 1 / next;
    }
  }

  Row log_density(const Row& x, const Row& log_mean) const {
    const Row mean = log_mean.exp();
    return x.unaryExpr([&](double n) { return rising(n) - LogFactorial::get()(n); }) +
           x * (log_mean - (mean + size_).log()) - size_ * (mean / size_).log1p();
  }
  Sensitivity sensitivity(const Row& x, const Row& log_mean) const {
    const Row mean = log_mean.exp(), share = size_ / (mean + size_), score = share * (x - mean);
    const Row slopes = x.unaryExpr([&](double n) { return slope(n); });
    const Row of_size = size_ * (slopes - (mean / size_).log1p()) - score;
    return {share * mean, score, {Row::Ones(), Row::Zero(), of_size.square(), of_size}};
  }

 private:
  static constexpr auto kExact = static_cast<Index>(kStirlingFrom);

  // log Gamma(size + n) - log Gamma(size), and its derivative by the size.
  double rising(double n) const {
    if (n <= kStirlingFrom) return rising_[static_cast<Index>(n)];
    const double from = size_ + kStirlingFrom, to = size_ + n, more = n - kStirlingFrom;
    return rising_[kExact] + (from - 0.5) * std::log1p(more / from) + more * (std::log(to) - 1) +
           stirling_rest(to) - stirling_rest(from);
  }
  double slope(double n) const {
    if (n <= kStirlingFrom) return slope_[static_cast<Index>(n)];
    const auto rest = [](double y) { return (0.5 + (1 - 0.1 / (y * y)) / (12 * y)) / y; };
    const double from = size_ + kStirlingFrom;
    return slope_[kExact] + std::log1p((n - kStirlingFrom) / from) + rest(from) - rest(size_ + n);
  }

  double size_;
  std::array<double, kExact + 1> rising_{}, slope_{};
};

// The others include the zeros, and r - 1 - log(r) for the ratio r of a value to its mean.
class GammaSizes {
 public:
  using Support = Sizes;
  explicit GammaSizes(const double* own)
      : shape_(own[1]),
        at_zero_(std::log(own[2])),
        constant_(std::log1p(-own[2]) + 0.5 * std::log(shape_) - kHalfLog2Pi -
                  rest_of_log_gamma(shape_)) {}

  Row log_density(const Row& x, const Row& log_mean) const {
    const Row logs = x.max(kLeast).log(), ratios = logs - log_mean;
    return (x < kLeast).select(at_zero_, constant_ - shape_ * (ratios.expm1() - ratios) - logs);
  }
  Sensitivity sensitivity(const Row& x, const Row& log_mean) const {
    const Row is_positive = (x >= kLeast).cast<double>();
    const Row ratios = is_positive * (x.max(kLeast).log() - log_mean), excess = ratios.expm1();
    return {shape_ * is_positive,
            shape_ * excess,
            {is_positive, 1 - is_positive, excess - ratios, Row::Zero()}};
  }

 private:
  static constexpr double kLeast = std::numeric_limits<double>::min();
  double shape_, at_zero_, constant_;
};

template <class Family>
class LogLinear : public TabledEmissions {
 public:
  static constexpr Index kParameters = 3;

  LogLinear(const Columns& own_columns, Table parameters)
      : TabledEmissions(own_columns, parameters) {
    for (Index s = 0; s < states; ++s) families_.emplace_back(table.at(s, 0));
  }

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }
  double cycles() const override { return static_cast<double>(states * (30 + size())); }
  Matrix statistics(const Sums& sums) const override { return by_state(sums.emissions, size()); }

 private:
  // Far beyond any real mean, and well short of overflow.
  static constexpr double kMostLogMean = 150;

  Index size() const { return table.columns * (table.columns + 1) + kOthers; }

  class Worker : public BlockScorer<Reals> {
   public:
    explicit Worker(const LogLinear& emissions) : BlockScorer(emissions), own_(emissions) {}

   private:
    // A frame that lacks a regressor says nothing.
    void read_terms() {
      is_whole_ = seen.colwise().minCoeff();
      terms_ = values;
      terms_.row(0).setOnes();
      for (Index k = 1; k < columns.size(); ++k) terms_.row(k) -= own_.table.at(0, k)[1];
    }

    Row log_mean(Index s) const {
      Row total = Row::Zero();
      for (Index k = 0; k < columns.size(); ++k) total += own_.table.at(s, k)[0] * terms_.row(k);
      return total.max(-kMostLogMean).min(kMostLogMean);
    }

    void score_block(double* rows) override {
      require<typename Family::Support>(0);
      read_terms();
      score_each_state(rows, [&](Index s) -> Row {
        return (is_whole_ > 0).select(own_.families_[s].log_density(values.row(0), log_mean(s)), 0);
      });
    }

    void add_block(const double* rows, Tally& tally) override {
      load();
      read_terms();
      const Block& by_state = weights_by_state(rows);
      double* all = tally.reach(own_.size() * stride);
      for (Index s = 0; s < states; ++s) {
        const Row weights = by_state.row(s) * is_whole_;
        const Sensitivity found = own_.families_[s].sensitivity(values.row(0), log_mean(s));
        Index at = 0;
        const auto add = [&](const auto& each) {
          all[at++ * stride + s] += (weights * each).sum();
        };
        for (const auto term : terms_.rowwise()) {
          for (const auto other : terms_.rowwise()) add(found.information * term * other);
          add(found.score * term);
        }
        for (const Row& other : found.others) add(other);
      }
    }

    const LogLinear& own_;
    Block terms_;
    Row is_whole_;
  };

  std::vector<Family> families_;
};

const ListedFamily<LogLinear<PoissonCounts>> kOfPoisson("log_linear_poisson");
const ListedFamily<LogLinear<NegativeBinomialCounts>> kOfNegativeBinomial(
    "log_linear_negative_binomial");
const ListedFamily<LogLinear<GammaSizes>> kOfGamma("log_linear_gamma");

}  // namespace
}  // namespace adahmm
