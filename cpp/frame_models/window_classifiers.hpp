// What trees and a linear model make of the windows around each frame, one block in cache at a
// time.
#pragma once

#include <bit>

#include "base/multiply.hpp"
#include "frame_models/trees.hpp"
#include "frame_models/windows.hpp"

namespace adahmm {

// Output k is bias[k] plus the sum of weights[k][c] * x[c]. A missing x[c] adds absent[k][c].
struct LinearModel {
  const float *weights, *absent, *bias;
  Index outputs;

  // Both arrays have columns of kFrames. Missing values are overwritten.
  void apply(float* columns, Index width, Index count, float* out) const {
    for (Index k = 0; k < outputs; ++k) std::fill_n(out + k * kFrames, kFrames, bias[k]);
    for (Index c = 0; c < width; ++c) {
      float* x = columns + c * kFrames;
      FrameSet missing = ~frames_above(x, 1, -std::numeric_limits<float>::infinity());
      for (; missing; missing &= missing - 1) {
        const Index n = std::countr_zero(missing);
        for (Index k = 0; k < outputs; ++k) out[k * kFrames + n] += absent[k * width + c];
        x[n] = 0;
      }
    }
    multiply(Strided<float>{weights, width, 1}, columns, kFrames, outputs, count, width,
             [out](Index k, Index n, Vec<float> sum) {
               (Vec<float>::load(out + k * kFrames + n) + sum).store(out + k * kFrames + n);
             });
  }
};

// `out` has an array for each forest's votes and one for the linear outputs, as columns of `rows`.
inline void classify_windows(const Windows& spec, const std::vector<Stretch>& stretches,
                             const std::vector<Forest>& forests, const LinearModel& linear,
                             Index rows, Threads threads, const std::vector<float*>& out) {
  const Index width = spec.columns();
  double cycles = width * linear.outputs / 16.0;
  Index outputs = linear.outputs;
  for (const Forest& forest : forests) {
    cycles += 20.0 * forest.roots.size(), outputs = std::max(outputs, forest.classes);
  }
  PerThread<ForestEvaluator> evaluators(threads,
                                        [] { return std::make_unique<ForestEvaluator>(); });
  PerThread<Buffer<float>> blocks(
      threads, [&] { return std::make_unique<Buffer<float>>((width + outputs) * kFrames, 0.0f); });
  const auto use = [&](const RunningSums& sums, const Index* frames, Index count, Index row,
                       int thread) {
    float *columns = blocks[thread].data(), *results = columns + width * kFrames;
    const auto write = [&](float* to, Index size) {
      for (Index k = 0; k < size; ++k)
        std::copy_n(results + k * kFrames, count, to + k * rows + row);
    };
    sums.summarise(frames, count, columns, kFrames);
    for (std::size_t n = 0; n < forests.size(); ++n) {
      evaluators[thread].vote(forests[n], columns, count, results);
      write(out[n], forests[n].classes);
    }
    linear.apply(columns, width, count, results);
    write(out.back(), linear.outputs);
  };
  for_each_block(spec, stretches, cycles, threads, use);
}

}  // namespace adahmm
