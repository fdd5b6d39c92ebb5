// Von Mises angles.
#include <numbers>

#include "emissions/exponential_family.hpp"

namespace adahmm {

struct VonMises {
  struct Support {
    // Any number is an angle, but larger ones are far more likely to be degrees.
    static bool holds(double x) { return std::abs(x) <= 4 * std::numbers::pi; }
    static constexpr const char* kExpected =
        "VonMises takes radians, within two turns of 0 (numpy.radians converts degrees)";
  };
  static constexpr int kTerms = 2;
  static constexpr bool kHasConstant = true;

  static void expand(const auto& x, const auto& seen, auto terms) {
    terms.row(0) = x.cos() * seen;
    terms.row(1) = x.sin();
  }
};

const ListedFamily<ExponentialFamily<VonMises>> kVonMises("von_mises");

}  // namespace adahmm
