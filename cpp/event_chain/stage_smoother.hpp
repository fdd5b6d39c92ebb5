// Forward-backward for a `StageChain`.
//
// Scores have a floor and every stage can end, so plain doubles cannot underflow.
#pragma once

#include <optional>

#include "base/exponential.hpp"
#include "base/parallel.hpp"
#include "event_chain/path_sampler.hpp"

namespace adahmm {

// One recording, or one window of a live one.
struct StageJob {
  const float* states;    // frames x phases x classes log scores
  const float* boundary;  // for each frame, the log score of an event starting there
  Index frames;
  const double* before;  // stages x classes: the belief at the frame before the first
  Index ongoing, age;    // the class that was decided there, or -1, and for how long
  float* posteriors;     // frames x classes
  double* after;         // the belief at the last frame
  double* counts;        // classes x classes expected successions, or null
};

class StageSmoother {
 public:
  explicit StageSmoother(const StageChain& chain)
      : chain_(chain),
        scored_(divide_up(kPhases * chain.classes, kLanes)),
        row_(chain.size + 1 + 2 * chain.groups + scored_ + 1),
        block_(std::max<Index>(64, kBlockBytes / (row_ * Index(sizeof(Doubles))))),
        caps_(scored_, -kInfinity),
        leaving_(2 * chain.groups, 0.0),
        joint_(chain.groups, 0.0) {
    std::fill_n(lanes_of(caps_.data()), kPhases * chain.classes, kInfinity);
  }

  // Also returns `n_paths` draws from the posterior.
  std::vector<Path> run(const StageJob& job, Index n_paths) {
    const Index n_blocks = divide_up(job.frames, block_), classes = chain_.classes;
    rows_.reserve((std::min(block_, job.frames) + 1) * row_);
    // Only the first row of each block is kept, and the rest are computed again when needed.
    checkpoints_.reserve(n_blocks * row_);
    for (Index block = n_blocks - 1; block > 0; --block) {
      backward(job, block);
      std::copy_n(rows_.data(), row_, &checkpoints_[block * row_]);
    }
    start(job);
    std::optional<PathSampler> sampler;
    for (Index block = 0; block < n_blocks; ++block) {
      const Index first = block * block_, count = backward(job, block);
      if (block == 0)
        sampler.emplace(chain_, n_paths, belief_.data(), row(0), job.ongoing, job.age);
      for (Index t = first; t < first + count; ++t) {
        const BackwardMessage now = row(t - first);
        forward(now, job.posteriors + t * classes, job.counts != nullptr);
        sampler->step(now, t);
      }
    }
    for (Index k = 0; k < classes; ++k) {
      for (Index s = 0; s < chain_.stages; ++s) {
        job.after[s * classes + k] = lanes_of(belief_.data())[chain_.state(s, k)];
      }
      for (Index i = 0; job.counts && i < classes; ++i) {
        const Index n = StageChain::place(i, k, classes);
        job.counts[i * classes + k] =
            lanes_of(counts_.data())[n] * lanes_of(chain_.successions.data())[n];
      }
    }
    return sampler->finish(job.frames);
  }

 private:
  static constexpr double kLeastScore = -150, kMostBoundary = 50;
  static constexpr Index kBlockBytes = 1 << 18;  // stays in cache between the two directions

  ADAHMM_INLINE BackwardMessage row(Index at) {
    Doubles *future = &rows_[at * row_], *entered = future + chain_.size + 1;
    Doubles *ended = entered + chain_.groups, *emissions = ended + chain_.groups;
    double* rest = lanes_of(emissions + scored_);
    return {future, entered, ended, emissions, rest, rest + 1};
  }

  // One group's emissions in each phase. Lanes beyond the last class meet only zeros.
  ADAHMM_INLINE void by_phase(const BackwardMessage& now, Index group, double scale,
                              Doubles* to) const {
    for (Index p = 0; p < kPhases; ++p) {
      to[p] = Doubles::load(lanes_of(now.emissions + group) + p * chain_.classes) * scale;
    }
  }

  void emit(const StageJob& job, Index t, const BackwardMessage& to) {
    const Index size = kPhases * chain_.classes, vectors = scored_;
    const float* scores = job.states + t * size;
    const double boundary = std::clamp<double>(job.boundary[t], -kMostBoundary, kMostBoundary);
    if ((job.frames - t) * size < vectors * kLanes) {  // whole vectors would overhang the end
      last_scores_.assign(scores, scores + size);
      last_scores_.resize(vectors * kLanes);
      scores = last_scores_.data();
    }
    Doubles *emissions = to.emissions, top = -kInfinity;
    const Doubles* caps = caps_.data();
    for (Index v = 0; v < vectors; ++v) {
      top = max(top, emissions[v] = min(Doubles::load(scores + v * kLanes), caps[v]));
    }
    top = top.largest();
    for (Index v = 0; v < vectors; ++v) emissions[v] = exp(max(emissions[v] - top, kLeastScore));
    emissions[vectors] = exp(Doubles(boundary));
  }

  Index backward(const StageJob& job, Index block) {
    check_interrupt();
    const Index first = block * block_, count = std::min(block_, job.frames - first);
    if (first + count < job.frames) {
      std::copy_n(&checkpoints_[(block + 1) * row_], row_, row(count).future);
    } else {  // a recording may stop at any stage
      std::fill_n(row(count).future, row_, 1.0);
    }
    const Index stages = chain_.stages, groups = chain_.groups, *phases = chain_.phases.data();
    const Doubles *entry = chain_.entry.data(), *stay = chain_.stay.data();
    const Doubles *advance = chain_.advance.data(), *exit = chain_.exit.data();
    // Emissions are made a little ahead, while the recursion waits for its own sums.
    constexpr Index kAhead = 3;
    for (Index t = count - 1 + kAhead; t >= 0; --t) {
      if (t >= kAhead) emit(job, first + t - kAhead, row(t - kAhead));
      if (t >= count) continue;
      const BackwardMessage now = row(t), next = row(t + 1);
      Doubles total = 0.0, emissions[kPhases];
      for (Index g = 0, n = 0; g < groups; ++g) {
        by_phase(now, g, *next.scale, emissions);
        const Doubles ended = next.ended[g];
        Doubles own = next.future[n];
        ProductSum entered;
        for (Index s = 0; s < stages; ++s, ++n) {
          const Doubles later = next.future[n + 1];
          const Doubles within = multiply_add(advance[n], later, stay[n] * own);
          const Doubles value = multiply_add(exit[n], ended, within) * emissions[phases[s]];
          total = total + value, entered.add(value, entry[n]);
          now.future[n] = value, own = later;
        }
        now.entered[g] = entered.total() * *now.boundary;
      }
      now.future[groups * stages] = 0.0;
      *now.scale = 1 / total.sum();
      for (Index g = 0; g < groups; ++g) {
        now.ended[g] = chain_.mix(now.entered, chain_.predecessions, g);
      }
    }
    return count;
  }

  void start(const StageJob& job) {
    belief_ = chain_.grouped(job.before, chain_.stages, chain_.classes, 1);
    counts_ = Buffer<Doubles>(job.counts ? chain_.groups * chain_.classes : 0, 0.0);
    scale_ = 1 / row_sum(lanes_of(belief_.data()), chain_.size * kLanes);
    std::fill_n(leaving_.data(), chain_.groups, 0.0);
    for (Index n = 0; n < chain_.size; ++n) {
      Doubles& leaving = leaving_[n / chain_.stages];
      leaving = multiply_add(belief_[n], chain_.exit[n], leaving);
    }
  }

  // Moves the belief on to the frame of `now`.
  ADAHMM_INLINE void forward(const BackwardMessage& now, float* posteriors, bool is_counting) {
    const Index classes = chain_.classes, stages = chain_.stages, groups = chain_.groups;
    const Index* phases = chain_.phases.data();
    const Doubles *entry = chain_.entry.data(), *stay = chain_.stay.data();
    const Doubles *advance = chain_.advance.data(), *exit = chain_.exit.data();
    Doubles *belief = belief_.data(), *joint = joint_.data(), *left = leaving_.data();
    Doubles total = 0.0, all = 0.0, emissions[kPhases];
    for (Index g = 0, n = 0; g < groups; ++g) {
      by_phase(now, g, scale_, emissions);
      const Doubles arriving = chain_.mix(left, chain_.successions, g) * *now.boundary;
      Doubles advancing = 0.0;
      ProductSum own, leaving;
      for (Index s = 0; s < stages; ++s, ++n) {
        const Doubles before = belief[n], within = multiply_add(before, stay[n], advancing);
        const Doubles prior = multiply_add(arriving, entry[n], within);
        const Doubles value = prior * emissions[phases[s]];
        advancing = before * advance[n];
        own.add(prior, now.future[n]), leaving.add(value, exit[n]), total = total + value;
        belief[n] = value;
      }
      left[groups + g] = leaving.total();
      all = all + (joint[g] = own.total());
    }
    scale_ = 1 / total.sum();
    const double unit = 1 / all.sum();
    for (Index k = 0; k < classes; ++k) posteriors[k] = float(lanes_of(joint)[k] * unit);
    for (Index g = 0; is_counting && g < groups; ++g) {
      const Doubles entered = now.entered[g] * unit;
      Doubles* counts = &counts_[g * classes];
      for (Index j = 0; j < classes; ++j) {
        counts[j] = multiply_add(entered, lanes_of(left)[j], counts[j]);
      }
    }
    for (Index g = 0; g < groups; ++g) left[g] = left[groups + g];
  }

  const StageChain& chain_;
  const Index scored_, row_, block_;  // vectors of emissions; vectors in a row; rows in a block
  Buffer<Doubles> caps_;              // minus infinity in the lanes that hold no emission
  Buffer<Doubles> leaving_;  // each class's belief that it ends here; then room for the next
  Buffer<Doubles> joint_, rows_, checkpoints_, belief_, counts_;
  double scale_ = 1;  // makes the belief add up to 1
  std::vector<float> last_scores_;
};

}  // namespace adahmm
