// Gamma-distributed sizes, with a mass at zero.
#include "emissions/exponential_family.hpp"

namespace adahmm {

struct Gamma {
  using Support = Sizes;
  static constexpr int kTerms = 4;
  static constexpr bool kHasConstant = false;

  // Whether x is positive, whether it is zero, x and its logarithm.
  static void expand(const auto& x, const auto& seen, auto terms) {
    // Subnormals count as zero, as they do in every comparison once they are flushed.
    for (Index t = 0; t < kBlock; ++t) terms(0, t) = x[t] >= std::numeric_limits<double>::min();
    terms.row(1) = seen - terms.row(0);
    terms.row(2) = x;
    terms.row(3) = (x + (1 - terms.row(0))).log();
  }
};

const ListedFamily<ExponentialFamily<Gamma>> kGamma("gamma");

}  // namespace adahmm
