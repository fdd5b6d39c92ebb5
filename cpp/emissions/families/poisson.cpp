// Poisson counts.
#include "emissions/counts.hpp"
#include "emissions/exponential_family.hpp"

namespace adahmm {

struct Poisson {
  using Support = Counts;
  static constexpr int kTerms = 1;
  static constexpr bool kHasConstant = true;

  static void expand(const auto& x, const auto&, auto terms) { terms.row(0) = x; }
  static Row log_base(const Block& x) { return -LogFactorial::get().sum(x); }
};

const ListedFamily<ExponentialFamily<Poisson>> kPoisson("poisson");

}  // namespace adahmm
