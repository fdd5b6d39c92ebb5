// Emissions of one column of symbols, which are looked up. NaN is a last symbol that says nothing.
#pragma once

#include "base/columns.hpp"
#include "base/simd.hpp"
#include "emissions/emissions.hpp"

namespace adahmm {

class SymbolEmissions : public Emissions {
 public:
  // `probabilities` is states x symbols.
  SymbolEmissions(const Columns& column, const double* probabilities, Index state_count,
                  Index symbols)
      : Emissions(column.data, state_count),
        column_(column),
        symbols_(symbols),
        stride_(round_up(states, kLanes)),
        logs_((symbols + 1) * stride_, 0.0) {
    for (Index s = 0; s < states; ++s) {
      for (Index v = 0; v < symbols; ++v) logs_[v * stride_ + s] = probabilities[s * symbols + v];
      logs_[symbols * stride_ + s] = 1;
    }
    for (Index at = 0; at < (symbols + 1) * stride_; at += kLanes) {
      log(Doubles::load(&logs_[at])).store(&logs_[at]);
    }
  }

  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<Worker>(*this); }

  // States x symbols.
  Matrix statistics(const Sums& sums) const override {
    return Matrix::NullaryExpr(states, symbols_,
                               [&](Index s, Index v) { return sums.emissions[v * stride_ + s]; });
  }

 private:
  // Calls use(frame, symbol) for the spans' frames in turn.
  template <class Use>
  void each_symbol(Spans spans, Use use) const {
    const auto is_symbol = [count = symbols_]<class Value>(Value value) {
      return value >= 0 && value < static_cast<Value>(count) &&
             value == static_cast<Value>(static_cast<Index>(value));
    };
    const auto is_valid = [&](double value, Index) {
      return std::isnan(value) || is_symbol(value);
    };
    Index frame = 0;
    for (const Span& span : spans) {
      data.visit(span, [&, width = data.width, place = column_.place(0)](const auto* values) {
        for (Index t = 0, frames = span.frames(); t < frames; ++t) {
          const auto value = values[t * width + place];
          if (is_symbol(value)) [[likely]] {
            use(frame++, static_cast<Index>(value));
          } else if (std::isnan(static_cast<double>(value))) {
            use(frame++, symbols_);
          } else {
            column_.require(spans, is_valid, "symbols must be whole numbers from 0 to ",
                            symbols_ - 1);
          }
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
      double* counts = sums.emissions.reach((model.symbols_ + 1) * stride);
      model.each_symbol(spans, [=](Index t, Index v) {
        add_row(counts + v * stride, rows + t * stride, stride);
      });
    }

    const SymbolEmissions& model;
  };

  const Columns column_;
  Index symbols_, stride_;
  Buffer<double> logs_;  // (symbols + 1) x stride
};

}  // namespace adahmm
