// Missing values replaced by what one Gaussian expects of them.
#pragma once

#include "emissions/differences.hpp"

namespace adahmm {

// Writes each of `frames` rows less the mean, with each NaN at its expectation given the rest.
inline void fill_gaps(const Gaussians& gaussian, const double* rows, Index frames, Threads threads,
                      double* filled) {
  const Index width = gaussian.features;
  PerThread<Differences> scratch(threads, [&] { return std::make_unique<Differences>(gaussian); });
  const double cycles = static_cast<double>(frames * width * width);
  parallel_for(divide_up(frames, kBlock), cycles, threads, [&](Index block, int thread) {
    const Index first = block * kBlock, count = std::min<Index>(kBlock, frames - first);
    Differences& differences = scratch[thread];
    if (!differences.load(rows + first * width, count)) refuse("rows must be finite or NaN");
    differences.score(0);
    Eigen::Map<Matrix>(filled + first * width, count, width) =
        differences.completed().leftCols(count).transpose();
  });
}

}  // namespace adahmm
