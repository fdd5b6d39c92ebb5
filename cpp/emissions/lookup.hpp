// Emissions that are looked up rather than computed: symbols, and a caller's own scores.
#pragma once

#include "base/simd.hpp"
#include "emissions/emissions.hpp"

namespace adahmm {

class SymbolEmissions : public Emissions {
 public:
  // `probabilities` is states x symbols.
  SymbolEmissions(const Sequences& sequences, const double* probabilities, Index state_count,
                  Index symbols)
      : Emissions(sequences, state_count),
        symbols_(symbols),
        stride_(round_up(states, kLanes)),
        logs_(symbols * stride_, 0.0) {
    for (Index s = 0; s < states; ++s) {
      for (Index v = 0; v < symbols; ++v) logs_[v * stride_ + s] = probabilities[s * symbols + v];
    }
    for (Index at = 0; at < symbols * stride_; at += kLanes) {
      log(Doubles::load(&logs_[at])).store(&logs_[at]);
    }
  }

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }

  Matrix counts(const Sums& sums) const {
    return Matrix::NullaryExpr(states, symbols_,
                               [&](Index s, Index v) { return sums.emissions[v * stride_ + s]; });
  }

 private:
  // Calls use(frame, symbol) for the spans' frames in turn.
  template <class Use>
  void each_symbol(Spans spans, Use use) const {
    const auto is_symbol = [count = symbols_]<class Value>(Value value, Index = 0) {
      return value >= 0 && value < static_cast<Value>(count) &&
             value == static_cast<Value>(static_cast<Index>(value));
    };
    Index frame = 0;
    for (const Span& span : spans) {
      data.visit(span, [&](const auto* values) {
        for (Index t = 0, frames = span.frames(); t < frames; ++t) {
          if (!is_symbol(values[t])) {
            data.require(spans, is_symbol, "symbols must be whole numbers from 0 to ",
                         symbols_ - 1);
          }
          use(frame++, static_cast<Index>(values[t]));
        }
      });
    }
  }

  struct Worker : Scorer {
    explicit Worker(const SymbolEmissions& emissions) : model(emissions) {}

    void score(Spans spans, double* rows, Index stride, bool) override {
      const double* logs = model.logs_.data();
      if (stride == model.stride_) {
        model.each_symbol(spans, [=](Index t, Index v) {
          scale_row(logs + v * stride, rows + t * stride, stride, 1);
        });
      } else {
        model.each_symbol(spans, [&](Index t, Index v) {
          std::copy_n(logs + v * model.stride_, stride, rows + t * stride);
        });
      }
    }

    void accumulate(Spans spans, const double* rows, Index stride, Sums& sums) override {
      double* counts = sums.emissions.reach(model.symbols_ * stride);
      model.each_symbol(spans, [=](Index t, Index v) {
        add_row(counts + v * stride, rows + t * stride, stride);
      });
    }

    const SymbolEmissions& model;
  };

  Index symbols_, stride_;
  Buffer<double> logs_;  // symbols x stride
};

// The sequences are themselves log-likelihoods, one column per state.
class GivenEmissions : public Emissions {
 public:
  explicit GivenEmissions(const Sequences& scores) : Emissions(scores, scores.width) {}
  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(data); }

 private:
  struct Worker : Scorer {
    explicit Worker(const Sequences& scores) : data(scores) {}

    void score(Spans spans, double* rows, Index stride, bool) override {
      const auto is_valid = [](double value, Index = 0) { return value < 1e200; };
      const Index states = data.width;
      Index invalid = 0;
      for (const Span& span : spans) {
        data.visit(span, [&](const auto* values) {
          for (Index t = 0; t < span.frames(); ++t, values += states, rows += stride) {
            Doubles(-kInfinity).store(rows + stride - kLanes);
            for (Index s = 0; s < states; ++s) {
              rows[s] = static_cast<double>(values[s]);
              invalid += !is_valid(rows[s]);
            }
          }
        });
      }
      if (invalid > 0) data.require(spans, is_valid, "scores must be finite or minus infinity");
    }

    const Sequences& data;
  };
};

}  // namespace adahmm
