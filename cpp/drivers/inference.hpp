// Whole jobs over many sequences: scoring, filtering, smoothing and decoding.
#pragma once

#include "base/parallel.hpp"
#include "emissions/emissions.hpp"
#include "recursions/chain.hpp"

namespace adahmm {

// Where a job writes. Per-frame arrays run over all sequences laid end to end.
struct Results {
  double* scores;                   // sequences x blocks of the chain
  Index* impossible_at;             // per sequence, the first frame that no path reaches, or -1
  double* probabilities = nullptr;  // frames x emissions, if wanted
  Index* path = nullptr;            // frames; decoding only
  double* starts = nullptr;         // states, if statistics are wanted
  double* transitions =
      nullptr;  // likewise; zeros, one for each slot or each sum of the chain's moves
};

// Log-likelihoods, and the probabilities of states given the frames so far.
void run_forward(const Emissions& emissions, const Chain& chain, Threads threads, Results results);

// Log-likelihoods, posteriors, and the E-step. `weights` has one per sequence, or is null.
Sums run_forward_backward(const Emissions& emissions, const Chain& chain, const double* weights,
                          Threads threads, Results results);

// Best paths and their log-probabilities.
void run_viterbi(const Emissions& emissions, const Chain& chain, Threads threads, Results results);

}  // namespace adahmm
