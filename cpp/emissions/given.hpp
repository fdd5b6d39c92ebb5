// Emissions whose log-likelihoods the caller has worked out.
#pragma once

#include <optional>

#include "base/columns.hpp"
#include "base/simd.hpp"
#include "emissions/emissions.hpp"

namespace adahmm {

class GivenEmissions : public Emissions {
 public:
  // The sequences are themselves log-likelihoods, one column per state.
  explicit GivenEmissions(const Sequences& scores) : Emissions(scores, scores.width) {}

  // `scores` is frames x states. The statistics are each frame's state weights.
  GivenEmissions(const Sequences& sequences, const double* scores, Index state_count)
      : Emissions(sequences, state_count),
        apart_(sequences),
        weights_(Matrix::Zero(states, data.frames())) {
    apart_->element = Element::float64;
    apart_->width = states;
    apart_->name = "log_likelihoods";
    for (Index n = 0; n < data.size(); ++n) apart_->starts[n] = scores + data.offsets[n] * states;
  }

  std::unique_ptr<Scorer> scorer() const override {
    return std::make_unique<Worker>(apart_ ? *apart_ : data, weights_);
  }
  Matrix statistics(const Sums&) const override { return weights_; }

 private:
  struct Worker : Scorer {
    Worker(const Sequences& scores, Matrix& out) : data(scores), weights(out) {}

    void score(Spans spans, double* rows, Index stride, bool) override {
      const auto is_valid = [](double value, Index = 0) { return value < 1e200; };
      const Index states = data.width;
      Index invalid = 0;
      for (const Span& span : spans) {
        data.visit(span, [&](const auto* values) {
          for (Index t = 0; t < span.frames(); ++t, values += states, rows += stride) {
            if (stride > states) Doubles(-kInfinity).store(rows + stride - kLanes);
            for (Index s = 0; s < states; ++s) {
              rows[s] = static_cast<double>(values[s]);
              invalid += !is_valid(rows[s]);
            }
          }
        });
      }
      if (invalid == 0) return;
      Columns(data).require(spans, is_valid, "scores must be finite or minus infinity");
    }

    void accumulate(Spans spans, const double* rows, Index stride, Sums&) override {
      if (weights.size() == 0) return;
      for (const Span& span : spans) {
        for (Index t = span.begin; t < span.end; ++t, rows += stride) {
          for (Index s = 0; s < data.width; ++s) {
            // A frame that two tasks share has weight in only one of them.
            if (rows[s] != 0) weights(s, data.offsets[span.sequence] + t) = rows[s];
          }
        }
      }
    }

    const Sequences& data;
    Matrix& weights;
  };

  std::optional<Sequences> apart_;
  mutable Matrix weights_;  // states x frames
};

}  // namespace adahmm
