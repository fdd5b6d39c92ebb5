// How near each frame is to each class's typical frame.
#pragma once

#include "frame_models/windows.hpp"

namespace adahmm {

// Each class's typical frame. `means` and `radii` are classes x features, in scaled units.
struct Prototypes {
  const double *centre, *scale;
  const float *means, *radii;
  const float* precisions;  // for each feature
  Index classes, features;
};

struct Distances {
  Index rows;
  float* log_likelihoods;  // classes x rows: Gaussian, less the best class's
  float* novelty;          // min over classes of max over features of |x - mean| / radius
  float* observed;         // the share of the features that are not missing
};

class PrototypeScorer {
 public:
  explicit PrototypeScorer(const Prototypes& model)
      : model_(model),
        values_(model.features * kFrames, 0.0f),
        seen_(model.features * kFrames, 0.0f),
        sums_(model.classes * kFrames, 0.0f) {
    for (Index n = 0; n < model.classes * model.features; ++n)
      inverse_radii_.push_back(1 / model.radii[n]);
  }

  // Up to kFrames frames, which are written from `row` on.
  void score(const Stretch& stretch, const Index* frames, Index count, const Distances& out,
             Index row) {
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
            furthest[v] = max(furthest[v], V(packet::pabs(gap.lanes)) * inverse_radii_[n]);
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
    for (Index k = 0; k < classes; ++k) {
      float* to = out.log_likelihoods + k * out.rows + row;
      for (Index n = 0; n < count; ++n) to[n] = (least[n] - sums_[k * kFrames + n]) / 2;
    }
    std::copy_n(nearest, count, out.novelty + row);
    for (Index n = 0; n < count; ++n) out.observed[row + n] = n_seen[n] / float(features);
  }

 private:
  const Prototypes& model_;
  Buffer<float> values_, seen_, sums_;  // columns of kFrames
  std::vector<float> inverse_radii_;
};

inline void score_prototypes(const Prototypes& model, const std::vector<Stretch>& stretches,
                             Threads threads, const Distances& out) {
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
  PerThread<PrototypeScorer> scorers(threads,
                                     [&] { return std::make_unique<PrototypeScorer>(model); });
  const auto run = [&](Index number, int thread) {
    const auto [stretch, first, first_row] = tasks[number];
    for (Index at = first; at < std::min(first + kRows, stretch->count); at += kFrames) {
      scorers[thread].score(*stretch, stretch->frames + at, std::min(kFrames, stretch->count - at),
                            out, first_row + at);
    }
  };
  parallel_for(std::ssize(tasks), double(out.rows) * model.features * (3 + model.classes / 4),
               threads, run);
}

}  // namespace adahmm
