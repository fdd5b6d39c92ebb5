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

// Writes classes + 2 columns, `step` apart, for up to kFrames frames. First is each class's
// Gaussian log-likelihood, less the best. Then the least, over classes, of the most reaches by
// which a feature is off. Last is the share of the features that were observed.
class Comparer {
 public:
  explicit Comparer(const Prototypes& model)
      : model_(model),
        values_(model.features * kFrames, 0.0f),
        seen_(model.features * kFrames, 0.0f),
        sums_(model.classes * kFrames, 0.0f) {
    for (Index n = 0; n < model.classes * model.features; ++n)
      nearness_.push_back(1 / model.reaches[n]);
  }

  void compare(const Stretch& stretch, const Index* frames, Index count, float* out, Index step) {
    using V = Vec<float>;
    constexpr int kVectors = 4;
    const Index classes = model_.classes, features = model_.features;
    float n_seen[kFrames] = {}, least[kFrames], nearest[kFrames];
    for (Index d = 0; d < features; ++d) {
      double raw[kFrames];
      stretch.with_values([&](const auto* values) {
        for (Index n = 0; n < count; ++n) raw[n] = values[frames[n] * features + d];
      });
      const double centre = model_.centre[d] + stretch.offset[d], factor = 1 / model_.scale[d];
      float* __restrict x = &values_[d * kFrames], * __restrict seen = &seen_[d * kFrames];
      for (Index n = 0; n < count; ++n) x[n] = float((raw[n] - centre) * factor);
      for (Index n = 0; n < count; n += V::size) {
        const V value = V::load(x + n), size = packet::pabs(value.lanes);  // NaN is above nothing
        const V is_seen = if_less(V(-1.0f), size, V(1.0f), V(0.0f));
        if_less(V(-1.0f), size, min(max(value, -1e9f), 1e9f), V(0.0f)).store(x + n);
        is_seen.store(seen + n), (V::load(n_seen + n) + is_seen).store(n_seen + n);
      }
    }
    std::fill_n(least, kFrames, std::numeric_limits<float>::infinity());
    std::copy_n(least, kFrames, nearest);
    for (Index k = 0; k < classes; ++k) {
      for (Index first = 0; first < count; first += kVectors * V::size) {
        V sums[kVectors], furthest[kVectors];
        unroll<kVectors>([&](auto v) ADAHMM_INLINE_LAMBDA { sums[v] = furthest[v] = 0.0f; });
        for (Index d = 0, n = k * features; d < features; ++d, ++n) {
          unroll<kVectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
            const Index at = d * kFrames + first + v * V::size;
            const V gap = (V::load(&values_[at]) - model_.means[n]) * V::load(&seen_[at]);
            sums[v] = multiply_add(gap * gap, model_.precisions[d], sums[v]);
            furthest[v] = max(furthest[v], V(packet::pabs(gap.lanes)) * nearness_[n]);
          });
        }
        unroll<kVectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
          const Index n = first + v * V::size;
          sums[v].store(&sums_[k * kFrames + n]);
          min(sums[v], V::load(least + n)).store(least + n);
          min(furthest[v], V::load(nearest + n)).store(nearest + n);
        });
      }
    }
    for (Index k = 0; k < classes; ++k, out += step) {
      for (Index n = 0; n < count; ++n) out[n] = (least[n] - sums_[k * kFrames + n]) / 2;
    }
    for (Index n = 0; n < count; ++n)
      out[n] = nearest[n], out[step + n] = n_seen[n] / float(features);
  }

 private:
  const Prototypes& model_;
  Buffer<float> values_, seen_, sums_;  // columns of kFrames
  std::vector<float> nearness_;
};

// Writes a `Comparer`'s columns, of `rows` values each.
inline void compare(const Prototypes& model, const std::vector<Stretch>& stretches, Index rows,
                    Threads threads, float* out) {
  constexpr Index kRows = 8 * kFrames;
  struct Task {
    const Stretch* stretch;
    Index first, row;
  };
  std::vector<Task> tasks;
  Index row = 0;
  for (const Stretch& stretch : stretches) {
    for (Index at = 0; at < stretch.count; at += kRows) tasks.push_back({&stretch, at, row});
    row += stretch.count;
  }
  PerThread<Comparer> comparers(threads, [&] { return std::make_unique<Comparer>(model); });
  const auto run = [&](Index number, int thread) {
    const auto [stretch, first, first_row] = tasks[number];
    for (Index at = first; at < std::min(first + kRows, stretch->count); at += kFrames) {
      comparers[thread].compare(*stretch, stretch->frames + at,
                                std::min(kFrames, stretch->count - at), out + first_row + at, rows);
    }
  };
  parallel_for(std::ssize(tasks), double(rows) * model.features * (3 + model.classes / 4), threads,
               run);
}

}  // namespace adahmm
