// Pools several models' opinions of each frame into scores that add up over time.
#pragma once

#include "base/exponential.hpp"
#include "base/multiply.hpp"
#include "base/parallel.hpp"

namespace adahmm {

constexpr Index kPhases = 3;  // an event's beginning, middle and end

// One model's output: a column for each class and phase, class * kPhases + phase.
struct Opinion {
  const float* columns;
  double temper;       // logits are multiplied by this; 0 means that these are probabilities
  const float* prior;  // multiplies each column's probability
  double weight;
};

// Python's `Pooling` explains each number.
struct Pooling {
  Index classes;
  const float *phase_shares, *class_weights, *fallback;
  double least_probability, phase_floor, phase_weight;
  double frame_weight, least_frame_score, least_trust;
  double boundary_weight, boundary_floor, boundary_bias;
};

// `closeness` has the columns that `compare` writes. Each of the `rows` rows of `out` gets a score
// for each phase and class, phase * classes + class, then one for an event starting there, and then
// each class's share of the opinions. Those shares add up to less than 1 in a strange frame.
inline void pool(const Pooling& spec, const std::vector<Opinion>& opinions, const float* boundary,
                 const float* closeness, Index rows, Threads threads, float* out) {
  using V = Vec<float>;
  constexpr Index kRows = 16 * kBlock;
  const Index classes = spec.classes, columns = kPhases * classes, width = columns + 1 + classes;
  const float least = float(spec.least_probability / classes);
  double total_weight = 0;
  for (const Opinion& opinion : opinions) total_weight += opinion.weight;

  const auto run = [&](Index task, int) {
    Buffer<V> shares, results;
    shares.reserve(columns), results.reserve(width);
    V* const pooled = &results[columns + 1];
    for (Index row = task * kRows; row < std::min(rows, (task + 1) * kRows); row += V::size) {
      const Index count = std::min(V::size, rows - row);
      const auto load = [&](const float* from, Index column) {
        from += column * rows + row;
        if (count == V::size) return V::load(from);
        float padded[V::size];
        for (Index n = 0; n < V::size; ++n) padded[n] = from[std::min(n, count - 1)];
        return V::load(padded);
      };
      std::fill_n(results.data(), width, V(0.0f));
      for (const Opinion& opinion : opinions) {
        V top = -std::numeric_limits<float>::max(), total = 1e-30f;
        for (Index c = 0; c < columns; ++c) top = max(top, shares[c] = load(opinion.columns, c));
        for (Index c = 0; c < columns; ++c) {
          if (opinion.temper > 0) shares[c] = exp((shares[c] - top) * float(opinion.temper));
          shares[c] = shares[c] * opinion.prior[c];
          total = total + shares[c];
        }
        const V unit = V(1.0f) / total, weight = float(opinion.weight / total_weight);
        for (Index k = 0; k < classes; ++k) {
          const V* own = &shares[k * kPhases];
          const V share = (own[0] + own[1] + own[2]) * unit;
          const V of_class = log_of_positive(share + least) * float(1 - spec.phase_weight);
          const V floor = share * float(spec.phase_floor) + least;
          for (Index p = 0; p < kPhases; ++p) {
            const V of_phase =
                log_of_positive(own[p] * unit * (1 / spec.phase_shares[k * kPhases + p]) + floor);
            V& score = results[p * classes + k];
            score = score + weight * (of_class + of_phase * float(spec.phase_weight));
          }
          pooled[k] = pooled[k] + weight * share;
        }
      }

      // What resembles nothing seen is not trusted, and what is missing says nothing.
      V strangeness = min(load(closeness, classes), V(100.0f));
      for (int squarings = 0; squarings < 3; ++squarings) strangeness = strangeness * strangeness;
      const V familiar = V(1.0f) / (strangeness + 1.0f);
      const V seen = min(load(closeness, classes + 1) * 2.0f, V(1.0f));
      const V trust = max(familiar, V(float(spec.least_trust))) * seen;
      V weight = 0.0f;
      for (Index k = 0; k < classes; ++k) weight = weight + pooled[k] * spec.class_weights[k];
      for (Index k = 0; k < classes; ++k) {
        const V alone = max(load(closeness, k), V(float(spec.least_frame_score)));
        const V rest =
            familiar * alone * float(spec.frame_weight) + (V(1.0f) - familiar) * spec.fallback[k];
        for (Index p = 0; p < kPhases; ++p) {
          results[p * classes + k] = results[p * classes + k] * (trust * weight) + rest;
        }
        pooled[k] = (pooled[k] * seen + (V(1.0f) - seen) * (1.0f / classes)) * familiar;
      }
      const V votes = load(boundary, 0), floor = float(spec.boundary_floor);
      const V odds =
          log_of_positive((votes + floor) / (floor + 1.0f - votes)) + float(spec.boundary_bias);
      results[columns] = odds * trust * float(spec.boundary_weight);

      transpose(reinterpret_cast<const float*>(results.data()), V::size, width, count,
                out + row * width, width);
    }
  };
  parallel_for(divide_up(rows, kRows), 8.0 * rows * width, threads, run);
}

}  // namespace adahmm
