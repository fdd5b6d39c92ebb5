// Log-linear fusion of what several models say of each frame, into scores that add up over time.
//
// docs/method.md has the equations, and Python's `LogLinearFusion` explains each number.
#pragma once

#include "base/exponential.hpp"
#include "base/multiply.hpp"
#include "base/parallel.hpp"
#include "event_chain/stage_chain.hpp"

namespace adahmm {

// One classifier's output: a column for each class and phase, class * kPhases + phase.
struct Posterior {
  const float* columns;
  double inverse_temperature;      // multiplies logits; 0 means that these are probabilities
  std::vector<float> prior_ratio;  // the wanted prior over the one that it learnt under
  double weight;
};

// A column has a value for each of `rows` frames.
struct ModelOutputs {
  Index rows;
  std::vector<Posterior> posteriors;
  const float *boundary, *log_likelihoods, *novelty, *observed;
};

struct Fusion {
  Index classes;
  const float *phase_shares, *acoustic_scales, *novel_scores;
  double probability_floor, phase_floor, phase_weight;
  double likelihood_weight, likelihood_floor, least_trust;
  double boundary_weight, boundary_floor, boundary_bias;
};

struct FrameScores {
  float* states;         // rows x phases x classes
  float* boundary;       // rows
  float* probabilities;  // rows x classes
};

// Works on one vector of frames at a time.
class Fuser {
 public:
  using V = Vec<float>;

  Fuser(const Fusion& fusion, const ModelOutputs& outputs)
      : fusion_(fusion), outputs_(outputs), classes_(fusion.classes), size_(kPhases * classes_) {
    for (const Posterior& posterior : outputs.posteriors) total_weight_ += posterior.weight;
    shares_.reserve(size_), states_.reserve(size_), probabilities_.reserve(classes_);
  }

  void fuse(Index row, const FrameScores& out) {
    row_ = row, count_ = std::min(V::size, outputs_.rows - row);
    std::fill_n(states_.data(), size_, V(0.0f));
    std::fill_n(probabilities_.data(), classes_, V(0.0f));
    for (const Posterior& posterior : outputs_.posteriors) add(posterior);

    // What resembles nothing seen is not trusted, and what is missing says nothing.
    V novelty = min(load(outputs_.novelty), V(100.0f));
    for (int squarings = 0; squarings < 3; ++squarings) novelty = novelty * novelty;
    const V familiar = V(1.0f) / (novelty + 1.0f);
    const V seen = min(load(outputs_.observed) * 2.0f, V(1.0f));
    const V trust = max(familiar, V(float(fusion_.least_trust))) * seen;
    V scale = 0.0f;  // one for all classes, or their scores could not be compared
    for (Index k = 0; k < classes_; ++k)
      scale = scale + probabilities_[k] * fusion_.acoustic_scales[k];
    for (Index k = 0; k < classes_; ++k) {
      const V alone = max(load(outputs_.log_likelihoods, k), V(float(fusion_.likelihood_floor)));
      const V rest = familiar * alone * float(fusion_.likelihood_weight) +
                     (V(1.0f) - familiar) * fusion_.novel_scores[k];
      for (Index p = 0; p < kPhases; ++p) {
        states_[p * classes_ + k] = states_[p * classes_ + k] * (trust * scale) + rest;
      }
      probabilities_[k] =
          (probabilities_[k] * seen + (V(1.0f) - seen) * (1.0f / classes_)) * familiar;
    }
    const V votes = load(outputs_.boundary), floor = float(fusion_.boundary_floor);
    const V odds =
        log_of_positive((votes + floor) / (floor + 1.0f - votes)) + float(fusion_.boundary_bias);
    const V boundary = odds * trust * float(fusion_.boundary_weight);

    store(states_.data(), size_, out.states);
    store(probabilities_.data(), classes_, out.probabilities);
    std::copy_n(reinterpret_cast<const float*>(&boundary), count_, out.boundary + row);
  }

 private:
  // Adds a classifier's share of the mean log-probability, and of the mean probability.
  ADAHMM_INLINE void add(const Posterior& posterior) {
    const Index classes = classes_, size = size_;
    V *shares = shares_.data(), *states = states_.data(), *probabilities = probabilities_.data();
    V top = -std::numeric_limits<float>::max(), total = 1e-30f;
    for (Index c = 0; c < size; ++c) top = max(top, shares[c] = load(posterior.columns, c));
    const auto inverse_temperature = float(posterior.inverse_temperature);
    for (Index c = 0; c < size; ++c) {
      if (inverse_temperature > 0) shares[c] = exp((shares[c] - top) * inverse_temperature);
      shares[c] = shares[c] * posterior.prior_ratio[c];
      total = total + shares[c];
    }
    const V unit = V(1.0f) / total, weight = float(posterior.weight / total_weight_);
    const auto least = float(fusion_.probability_floor / classes);
    for (Index k = 0; k < classes; ++k) {
      const V* own = &shares[k * kPhases];
      const V share = (own[0] + own[1] + own[2]) * unit;
      const V of_class = log_of_positive(share + least) * float(1 - fusion_.phase_weight);
      const V floor = share * float(fusion_.phase_floor) + least;
      for (Index p = 0; p < kPhases; ++p) {
        const V of_phase =
            log_of_positive(own[p] * unit * (1 / fusion_.phase_shares[k * kPhases + p]) + floor);
        V& score = states[p * classes + k];
        score = score + weight * multiply_add(of_phase, float(fusion_.phase_weight), of_class);
      }
      probabilities[k] = probabilities[k] + weight * share;
    }
  }

  ADAHMM_INLINE V load(const float* columns, Index column = 0) const {
    const float* from = columns + column * outputs_.rows + row_;
    if (count_ == V::size) return V::load(from);
    float padded[V::size];
    for (Index n = 0; n < V::size; ++n) padded[n] = from[std::min(n, count_ - 1)];
    return V::load(padded);
  }

  void store(const V* columns, Index width, float* rows) const {
    transpose(reinterpret_cast<const float*>(columns), V::size, width, count_, rows + row_ * width,
              width);
  }

  const Fusion fusion_;
  const ModelOutputs& outputs_;
  const Index classes_, size_;
  double total_weight_ = 0;
  Index row_ = 0, count_ = 0;
  Buffer<V> shares_, states_, probabilities_;
};

inline void fuse(const Fusion& fusion, const ModelOutputs& outputs, Threads threads,
                 const FrameScores& out) {
  constexpr Index kRows = 16 * kBlock;
  const double cycles = 8.0 * outputs.rows * ((kPhases + 1) * fusion.classes + 1);
  parallel_for(divide_up(outputs.rows, kRows), cycles, threads, [&](Index task, int) {
    Fuser fuser(fusion, outputs);
    const Index end = std::min(outputs.rows, (task + 1) * kRows);
    for (Index row = task * kRows; row < end; row += Fuser::V::size) fuser.fuse(row, out);
  });
}

}  // namespace adahmm
