// What the families of counts share.
#pragma once

#include <array>

#include "emissions/blocks.hpp"

namespace adahmm {

struct Counts {
  static bool holds(double x) {
    constexpr double rounder = 0x1p52;
    return (x >= 0) & (x < rounder) & (x + rounder - rounder == x);
  }
  static constexpr const char* kExpected = "counts must be whole numbers of at least 0";
};

// From here on, three terms of Stirling's series are exact in double.
constexpr double kStirlingFrom = 64;

// log(Gamma(y)) less (y - 1/2) log(y) - y + log(2 pi) / 2, for y of at least kStirlingFrom.
template <class Real>
ADAHMM_INLINE Real stirling_rest(Real y) {
  const Real inverse = Real(1.0) / y, square = inverse * inverse;
  return inverse * (Real(1.0 / 12) - square * (Real(1.0 / 360) - square * Real(1.0 / 1260)));
}

// The same for any positive y.
inline double rest_of_log_gamma(double y) {
  double steps = 0;
  for (; y < kStirlingFrom; ++y) steps += (y + 0.5) * std::log1p(1 / y) - 1;
  return steps + stirling_rest(y);
}

// Unlike std::lgamma, this writes no global variable.
class LogFactorial {
 public:
  double operator()(double x) const {
    if (x < kTabled) return table_[static_cast<Index>(x)];
    return (x + 0.5) * std::log(x) - x + kHalfLog2Pi + stirling_rest(x);
  }

  // The sum down each column.
  Row sum(const Block& counts) const {
    Row total = Row::Zero();
    for (const auto row : counts.rowwise()) {
      if (row.maxCoeff() < kTabled) {
        const Eigen::Array<int, 1, kBlock> places = row.cast<int>();
        for (Index t = 0; t < kBlock; ++t) total[t] += table_[places[t]];
      } else {
        total += row.unaryExpr(std::cref(*this));
      }
    }
    return total;
  }

  static const LogFactorial& get() {
    static const LogFactorial instance;
    return instance;
  }

 private:
  static constexpr int kTabled = 512;

  LogFactorial() {
    for (int n = 2; n < kTabled; ++n) table_[n] = table_[n - 1] + std::log(n);
  }
  std::array<double, kTabled> table_{};
};

}  // namespace adahmm
