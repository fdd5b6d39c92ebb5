// Transitions that change with time: a caller's own matrices, or a logit in covariates.
#pragma once

#include "recursions/chain.hpp"

namespace adahmm {

class GivenMoves : public Moves {
 public:
  // `matrices` has a flat matrix for each frame. `counts` is laid out likewise, or is null.
  GivenMoves(Sequences matrices, Index states, bool are_logs, double* counts)
      : matrices_(std::move(matrices)), states_(states), are_logs_(are_logs), counts_(counts) {}

  void write(Span span, Matrix& logs) const override {
    const Index slots = matrices_.width;
    logs.setOnes(slots, span.frames());
    matrices_.visit(span, [&](const auto* values) {
      for (Index t = 1; t < span.frames(); ++t) {
        for (Index n = 0; n < slots; ++n) logs(n, t) = static_cast<double>(values[t * slots + n]);
        for (Index i = 0; i < states_; ++i) check(logs, i, span, t);
      }
    });
    if (!are_logs_) logs = logs.array().log();
  }

  void accumulate(Span span, const Matrix&, const Matrix& counts, Tally&) const override {
    double* to = counts_ + (matrices_.offsets[span.sequence] + span.begin) * counts.rows();
    for (Index t = 1; t < span.frames(); ++t) {
      for (Index n = 0; n < counts.rows(); ++n) to[t * counts.rows() + n] = counts(n, t);
    }
  }

 private:
  void check(const Matrix& values, Index source, Span span, Index t) const {
    const auto row = values.col(t).segment(source * states_, states_).array();
    if (are_logs_ ? (row < 1e200).all()
                  : (row >= 0).all() && std::abs(row.sum() - 1) < kSumTolerance) {
      return;
    }
    refuse("transmat must hold ",
           are_logs_ ? "logarithms that are finite or minus infinity"
                     : "probabilities that add up to 1",
           ", but row ", source, " does not in sequence ", span.sequence, ", frame ",
           span.begin + t);
  }

  Sequences matrices_;
  Index states_;
  bool are_logs_;
  double* counts_;
};

// From each state, a multinomial logit over its possible targets. A frame's terms are 1, then its
// covariates less their centres.
class LogitMoves : public Moves {
 public:
  struct Covariate {
    Index column;
    double centre;
    std::string name;
  };

  // `coefficients` is slots x terms, with slots of a dense matrix.
  LogitMoves(const Chain& chain, Sequences data, std::vector<Covariate> covariates,
             Matrix coefficients)
      : data_(std::move(data)),
        covariates_(std::move(covariates)),
        coefficients_(std::move(coefficients)),
        states_(chain.states),
        terms_(coefficients_.cols()),
        slots_(states_) {
    for (const Edge& edge : chain.edges) slots_[edge.source].push_back(edge.slot);
  }

  void write(Span span, Matrix& logs) const override {
    const Matrix terms = read(span);
    logs.setConstant(states_ * states_, span.frames(), -kInfinity);
    Row top, total;
    for (const auto& slots : slots_) {
      top.setConstant(span.frames(), -kInfinity);
      total.setZero(span.frames());
      for (const Index n : slots) {
        logs.row(n).setZero();
        for (Index k = 0; k < terms_; ++k) logs.row(n) += coefficients_(n, k) * terms.row(k);
        top = top.max(logs.row(n).array());
      }
      for (const Index n : slots) total += (logs.row(n).array() -= top).exp();
      total = total.log();
      for (const Index n : slots) logs.row(n).array() -= total;
    }
  }

  // For each slot and term: the expected count times the term, the gradient of the expected
  // log-likelihood, and a row of its curvature over the targets and terms of the same source.
  Index row_size() const { return 2 + states_ * terms_; }

  void accumulate(Span span, const Matrix& logs, const Matrix& counts, Tally& sums) const override {
    const Matrix terms = read(span), chances = logs.array().exp();
    double* all = sums.reach(states_ * states_ * terms_ * row_size());
    Row visits, weights;
    for (const auto& slots : slots_) {
      visits.setZero(span.frames());
      for (const Index n : slots) visits += counts.row(n).array();
      for (const Index n : slots) {
        for (Index k = 0; k < terms_; ++k) {
          double* row = all + (n * terms_ + k) * row_size();
          const Row expected = visits * chances.row(n).array() * terms.row(k).array();
          const double seen = counts.row(n).dot(terms.row(k));
          row[0] += seen;
          row[1] += seen - expected.sum();
          for (const Index m : slots) {
            weights = expected * (double(m == n) - chances.row(m).array());
            if (m == n) weights += kLeastCurvature * visits * terms.row(k).array();
            for (Index l = 0; l < terms_; ++l) {
              row[2 + m % states_ * terms_ + l] += (weights * terms.row(l).array()).sum();
            }
          }
        }
      }
    }
  }

 private:
  // Where moves are all but certain the gradient is rounding noise, and must not lead far.
  static constexpr double kLeastCurvature = 1e-12;

  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

  Matrix read(Span span) const {
    Matrix terms = Matrix::Ones(terms_, span.frames());
    data_.visit(span, [&](const auto* values) {
      for (Index t = 1; t < span.frames(); ++t) {
        for (Index k = 1; k < terms_; ++k) {
          const auto& [column, centre, name] = covariates_[k - 1];
          const auto value = static_cast<double>(values[t * data_.width + column]);
          if (!(std::abs(value) < 1e100)) {
            refuse(data_.name, " has the value ", value, " in sequence ",
                   data_.numbers ? data_.numbers[span.sequence] : span.sequence, ", frame ",
                   span.begin + t, ", column ", name,
                   ": transitions_on needs a finite value in every row but a sequence's first");
          }
          terms(k, t) = value - centre;
        }
      }
    });
    return terms;
  }

  Sequences data_;
  std::vector<Covariate> covariates_;
  Matrix coefficients_;
  Index states_, terms_;
  std::vector<std::vector<Index>> slots_;  // of each source
};

}  // namespace adahmm
