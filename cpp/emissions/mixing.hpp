// The log-density of a mixture, from its parts'.
#pragma once

#include "base/exponential.hpp"
#include "base/multiply.hpp"

namespace adahmm {

// Writes the largest in each column of count x kBlock values.
template <class Real>
void column_max(const Real* parts, Index count, Index frames, Real* tops) {
  using V = Vec<Real>;
  for (Index t = 0; t < frames; t += kTileVectors * V::size) {
    V top[kTileVectors];
    unroll<kTileVectors>([&](int v)
                             ADAHMM_INLINE_LAMBDA { top[v] = V::load(parts + t + v * V::size); });
    for (Index at = kBlock + t; at < count * kBlock; at += kBlock) {
      unroll<kTileVectors>([&](int v) ADAHMM_INLINE_LAMBDA {
        top[v] = max(top[v], V::load(parts + at + v * V::size));
      });
    }
    unroll<kTileVectors>([&](int v) ADAHMM_INLINE_LAMBDA { top[v].store(tops + t + v * V::size); });
  }
}

// Writes each column's log-sum-exp to `logs`. Leaves in `parts` their likelihoods relative to the
// largest, and in `totals` the sums of those, which are at least 1.
template <class Real>
void log_sum_exp(Real* parts, Index count, Index frames, Real* totals, Real* logs) {
  using V = Vec<Real>;
  column_max(parts, count, frames, logs);
  for (Index t = 0; t < frames; t += kTileVectors * V::size) {
    V shift[kTileVectors], total[kTileVectors];
    unroll<kTileVectors>([&](int v) ADAHMM_INLINE_LAMBDA {
      shift[v] = max(V::load(logs + t + v * V::size), std::numeric_limits<Real>::lowest());
      total[v] = Real(0);
    });
    for (Index at = t; at < count * kBlock; at += kBlock) {
      unroll<kTileVectors>([&](int v) ADAHMM_INLINE_LAMBDA {
        const V relative = exp(V::load(parts + at + v * V::size) - shift[v]);
        relative.store(parts + at + v * V::size);
        total[v] = total[v] + relative;
      });
    }
    // Where every part is impossible, the sum is 0.
    unroll<kTileVectors>([&](int v) ADAHMM_INLINE_LAMBDA {
      max(total[v], Real(1)).store(totals + t + v * V::size);
    });
  }
  for (Index t = 0; t < frames; t += V::size) {
    (V::load(logs + t) + log_of_positive(V::load(totals + t))).store(logs + t);
  }
}

}  // namespace adahmm
