// One E-step for several small models at once, so that starts can be raced.
//
// A recursion over few states leaves most vector lanes idle, so here each lane runs a rival of its
// own. The rivals share one `Emissions`, in which state s of rival r is state s * kRivals + r.
#pragma once

#include "base/parallel.hpp"
#include "emissions/emissions.hpp"

namespace adahmm {

constexpr Index kRivals = 8;

// Probabilities or expected counts: rivals x states, and source states x rivals x target states.
template <class Real>
struct RivalChains {
  Real *starts, *transitions;
};

// Writes each rival's log-likelihood and counts, and returns the emissions' sums. Every start and
// transition counts as possible. `weights` has one for each sequence.
Sums expect_rivals(const Emissions& emissions, RivalChains<const double> chains,
                   const double* weights, Threads threads, double* log_likelihoods,
                   RivalChains<double> counts);

}  // namespace adahmm
