// What trees, linear models and class prototypes make of each frame, one block in cache at a time.
#pragma once

#include <bit>

#include "base/multiply.hpp"
#include "events/trees.hpp"
#include "events/windows.hpp"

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

// Writes the forests' votes and then the linear outputs, each a column of `rows` values.
inline void read_out(const Windows& spec, const std::vector<Stretch>& stretches,
                     const std::vector<Forest>& forests, const LinearModel& linear, Index rows,
                     Threads threads, float* out) {
  const Index width = spec.columns();
  double cycles = width * linear.outputs / 16.0;
  Index outputs = linear.outputs;
  for (const Forest& forest : forests) {
    cycles += 20.0 * forest.roots.size(), outputs += forest.classes;
  }
  PerThread<Ballot> ballots(threads, [] { return std::make_unique<Ballot>(); });
  PerThread<Buffer<float>> blocks(
      threads, [&] { return std::make_unique<Buffer<float>>((width + outputs) * kFrames, 0.0f); });
  const auto use = [&](const RunningSums& sums, const Index* frames, Index count, Index row,
                       int thread) {
    float *columns = blocks[thread].data(), *results = columns + width * kFrames, *to = results;
    sums.summarise(frames, count, columns, kFrames);
    for (const Forest& forest : forests) {
      ballots[thread].hold(forest, columns, count, to);
      to += forest.classes * kFrames;
    }
    linear.apply(columns, width, count, to);
    for (Index k = 0; k < outputs; ++k) {
      std::copy_n(results + k * kFrames, count, out + k * rows + row);
    }
  };
  for_each_block(spec, stretches, cycles, threads, use);
}

// Each class's typical frame. `means` and `reaches` are classes x features, in scaled units.
struct Prototypes {
  const double *centre, *scale;
  const float *means, *reaches;
  const float* precisions;  // for each feature
  Index classes, features;
};

// Writes classes + 2 columns of `rows` values. First is each class's Gaussian log-likelihood, less
// the best. Then the least, over classes, of the most reaches by which a feature is off. Last is
// the share of the features that were observed.
inline void compare(const Prototypes& model, const std::vector<Stretch>& stretches, Index rows,
                    Threads threads, float* out) {
  constexpr Index kRows = 8 * kBlock;
  struct Task {
    const Stretch* stretch;
    Index first, row;
  };
  std::vector<Task> tasks;
  Index row = 0;
  for (const Stretch& stretch : stretches) {
    for (Index at = 0; at < stretch.count; at += kRows) tasks.push_back({&stretch, at, row + at});
    row += stretch.count;
  }
  const Index classes = model.classes, features = model.features;
  const auto run = [&](Index number, int) {
    const auto [stretch, first, first_row] = tasks[number];
    const Index count = std::min(kRows, stretch->count - first);
    std::vector<float> sums(classes * kRows, 0), furthest(classes * kRows, 0);
    float x[kRows], is_seen[kRows], seen[kRows] = {};
    for (Index d = 0; d < features; ++d) {
      const double centre = model.centre[d] + stretch->offset[d], factor = 1 / model.scale[d];
      stretch->with_values([&, frames = stretch->frames + first](const auto* values) {
        for (Index n = 0; n < count; ++n) {
          const double value = (values[frames[n] * features + d] - centre) * factor;
          is_seen[n] = value == value,
          x[n] = value == value ? float(std::clamp(value, -1e9, 1e9)) : 0;
          seen[n] += is_seen[n];
        }
      });
      for (Index k = 0; k < classes; ++k) {
        const float mean = model.means[k * features + d], precision = model.precisions[d];
        const float nearness = 1 / model.reaches[k * features + d];
        float* __restrict sum = &sums[k * kRows], * __restrict far = &furthest[k * kRows];
        for (Index n = 0; n < count; ++n) {
          const float gap = std::abs(x[n] - mean) * is_seen[n];
          sum[n] += gap * gap * precision, far[n] = std::max(far[n], gap * nearness);
        }
      }
    }
    float *to = out + first_row, *least = x, *nearest = to + classes * rows;
    std::copy_n(sums.begin(), count, least), std::copy_n(furthest.begin(), count, nearest);
    for (Index k = 1; k < classes; ++k) {
      for (Index n = 0; n < count; ++n) {
        least[n] = std::min(least[n], sums[k * kRows + n]);
        nearest[n] = std::min(nearest[n], furthest[k * kRows + n]);
      }
    }
    for (Index k = 0; k < classes; ++k) {
      for (Index n = 0; n < count; ++n) to[k * rows + n] = (least[n] - sums[k * kRows + n]) / 2;
    }
    for (Index n = 0; n < count; ++n) nearest[rows + n] = seen[n] / float(features);
  };
  parallel_for(std::ssize(tasks), double(rows) * features * (4 + classes / 4), threads, run);
}

}  // namespace adahmm
