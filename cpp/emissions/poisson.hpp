// Poisson counts.
#pragma once

#include "emissions/counts.hpp"
#include "emissions/exponential_family.hpp"

namespace adahmm {

struct Poisson {
  using Support = Counts;
  static constexpr int kTerms = 2;

  static void expand(const auto& x, const auto& seen, auto terms) {
    terms.row(0) = seen;
    terms.row(1) = x;
  }
  static Row log_base(const Block& x) { return -LogFactorial::get().sum(x); }
};

}  // namespace adahmm
