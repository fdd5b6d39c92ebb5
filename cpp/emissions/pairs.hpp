// The expansion's products of pairs of features, for full covariances.
//
// They would not stay in the nearest cache, so they are never formed: one feature of each pair is
// factored out, and a matrix product runs over the other.
#pragma once

#include "emissions/expansion.hpp"

namespace adahmm {

template <class Real>
struct Pairs {
  using V = Vec<Real>;

  const Expansion& expansion;
  const Real* z;  // features x kBlock
  Index frames;

  // Adds the pairs' part of the Gaussians x kBlock log-densities.
  void add_scores(const Real* coefficients, Real* scores) const {
    const Index features = expansion.model.features;
    for (Index d = 0; d < features; ++d) {
      const Real* own = z + d * kBlock;
      const auto add = [scores, own](Index g, Index t, V sum) ADAHMM_INLINE_LAMBDA {
        Real* to = scores + g * kBlock + t;
        multiply_add(sum, V::load(own + t), V::load(to)).store(to);
      };
      multiply<Real>({coefficients + term(d, d), expansion.terms_with_gaps, 1}, own, kBlock,
                     expansion.model.count(), frames, features - d, add);
    }
  }

  // Adds to the terms x step sums, given for each frame one vector of Gaussians' weights.
  void add_sums(const Real* weights, Index weight_step, double* sums, Index step) const {
    constexpr Index width = kTileVectors * V::size;
    const Index features = expansion.model.features;
    alignas(64) Real weighted[kBlock * width];
    // A tile's vectors are the weights times features d, d + 1 and d + 2.
    for (Index d = 0; d < features; d += kTileVectors) {
      const Index count = std::min<Index>(kTileVectors, features - d);
      for (Index n = 0; n < count; ++n) {
        const Real* own = z + (d + n) * kBlock;
        for (Index t = 0; t < frames; ++t) {
          (V::load(weights + t * weight_step) * own[t]).store(weighted + t * width + n * V::size);
        }
      }
      const auto add = [=, this](Index row, Index column, V sum) ADAHMM_INLINE_LAMBDA {
        const Index n = column / V::size;
        if (row >= n) AddTo{sums, step}(term(d + n, d + row), 0, sum);
      };
      multiply<Real>({z + d * kBlock, kBlock, 1}, weighted, width, features - d, count * V::size,
                     frames, add);
    }
  }

  // The term of features d and e, for e of at least d.
  Index term(Index d, Index e) const {
    const Index features = expansion.model.features;
    return 1 + features + d * features - d * (d + 1) / 2 + e;
  }
};

}  // namespace adahmm
