// Forward-backward for an HMM in which every class of event is the same row of stages.
//
// A stage can stay, advance to the next, or end the event. With a class in each lane, a frame costs
// stages x classes plus classes squared. Scores have a floor and every stage can end, so plain
// doubles cannot underflow.
#pragma once

#include "base/exponential.hpp"
#include "base/parallel.hpp"
#include "events/pooling.hpp"
#include "events/random.hpp"

namespace adahmm {

struct Segment {
  Index start, stop, label;
};
using Path = std::vector<Segment>;

// Tables are stages x `width`, with the classes padded to whole vectors.
struct StageChain {
  // `tables` holds entry, stay, advance and exit, each stages x classes.
  StageChain(std::vector<Index> stage_phases, Index n_classes, const double* tables,
             const double* given_successions)
      : phases(std::move(stage_phases)),
        classes(n_classes),
        stages(std::ssize(phases)),
        width(round_up(classes, kLanes)),
        size(stages * width) {
    for (auto* table : {&entry, &stay, &advance, &exit}) {
      *table = padded(tables, stages);
      tables += stages * classes;
    }
    successions = padded(given_successions, classes);
    predecessions = successions;
    for (Index i = 0; i < classes; ++i) {
      for (Index j = 0; j < classes; ++j) predecessions[j * width + i] = successions[i * width + j];
    }
  }

  std::vector<double> padded(const double* table, Index rows) const {
    std::vector<double> result(rows * width, 0);
    for (Index r = 0; r < rows; ++r) std::copy_n(table + r * classes, classes, &result[r * width]);
    return result;
  }

  std::vector<Index> phases;
  Index classes, stages, width, size;
  std::vector<double> entry, stay, advance, exit, successions, predecessions;
};

// One recording, or one window of a live one.
struct StageJob {
  const float* scores;  // frames rows, as `pool` writes them
  Index frames, step;
  const double* before;  // stages x classes: the belief at the frame before the first
  Index ongoing, age;    // the class that was decided there, or -1, and for how long
  float* posteriors;     // frames x classes
  double* after;         // the belief at the last frame
  double* counts;        // classes x classes expected successions
};

class StageSmoother {
 public:
  explicit StageSmoother(const StageChain& chain)
      : chain_(chain),
        row_(chain.size + (kPhases + 3) * chain.width + 8),
        block_(std::max<Index>(64, (Index(1) << 17) / row_)) {}

  // Also returns `n_paths` draws from the posterior.
  std::vector<Path> run(const StageJob& job, Index n_paths) {
    const Index n_blocks = divide_up(job.frames, block_), width = chain_.width;
    rows_.reserve((std::min(block_, job.frames) + 1) * row_);
    // Only the first row of each block is kept, and the rest are computed again when needed.
    checkpoints_.reserve(n_blocks * row_);
    for (Index block = n_blocks - 1; block > 0; --block) {
      backward(job, block);
      std::copy_n(rows_.data(), row_, &checkpoints_[block * row_]);
    }
    belief_ = chain_.padded(job.before, chain_.stages);
    counts_.assign(chain_.classes * width, 0);
    leaving_.resize(width);
    walkers_.clear();
    std::vector<Path> paths(n_paths);
    for (Index block = 0; block < n_blocks; ++block) {
      const Index first = block * block_, count = backward(job, block);
      if (block == 0) place_walkers(job, paths);
      for (Index t = first; t < first + count; ++t) {
        forward(row(t - first), job.posteriors + t * chain_.classes);
        for (Index n = 0; n < n_paths; ++n) walk(row(t - first), t, walkers_[n], paths[n]);
      }
    }
    for (Index s = 0; s < chain_.stages; ++s) {
      std::copy_n(&belief_[s * width], chain_.classes, job.after + s * chain_.classes);
    }
    for (Path& path : paths) path.back().stop = job.frames;
    for (Index i = 0; i < chain_.classes; ++i) {
      for (Index j = 0; j < chain_.classes; ++j) {
        job.counts[i * chain_.classes + j] =
            counts_[i * width + j] * chain_.successions[i * width + j];
      }
    }
    return paths;
  }

 private:
  static constexpr double kLeastScore = -150, kMostBoundary = 50;

  // What the frames from one on say. `future` includes that frame, and has a spare stage of zeros.
  struct Row {
    double *future, *emissions, *entered, *ended;
    double *boundary, *scale;
  };
  Row row(Index at) {
    double *future = &rows_[at * row_], *emissions = future + chain_.size + chain_.width;
    double* entered = emissions + kPhases * chain_.width;
    return {future,
            emissions,
            entered,
            entered + chain_.width,
            entered + 2 * chain_.width,
            entered + 2 * chain_.width + 1};
  }
  struct Walker {
    Index state, label;
    Random random;
  };
  static Doubles at(const std::vector<double>& table, Index n) { return Doubles::load(&table[n]); }

  // The weight of a state one frame before `next`.
  ADAHMM_INLINE Doubles onward(const Row& next, Index n, Index k) const {
    return at(chain_.stay, n) * Doubles::load(next.future + n) +
           at(chain_.advance, n) * Doubles::load(next.future + n + chain_.width) +
           at(chain_.exit, n) * Doubles::load(next.ended + k);
  }

  Index backward(const StageJob& job, Index block) {
    check_interrupt();
    const Index first = block * block_, count = std::min(block_, job.frames - first);
    const Index classes = chain_.classes, width = chain_.width;
    if (first + count < job.frames) {
      std::copy_n(&checkpoints_[(block + 1) * row_], row_, row(count).future);
    } else {  // a recording may stop at any stage
      std::fill_n(row(count).future, row_, 1.0);
    }
    for (Index t = 0; t < count; ++t) emit(job.scores + (first + t) * job.step, row(t));
    for (Index t = count - 1; t >= 0; --t) {
      const Row now = row(t), next = row(t + 1);
      const double scale = *next.scale;
      Doubles total = 0.0;
      for (Index k = 0; k < width; k += kLanes) {
        Doubles entered = 0.0;
        for (Index s = 0, n = k; s < chain_.stages; ++s, n += width) {
          const Doubles emission = Doubles::load(now.emissions + chain_.phases[s] * width + k);
          const Doubles value = onward(next, n, k) * (emission * scale);
          value.store(now.future + n);
          total = total + value, entered = multiply_add(value, at(chain_.entry, n), entered);
        }
        (entered * *now.boundary).store(now.entered + k);
        Doubles(0.0).store(now.future + chain_.size + k);
      }
      *now.scale = 1 / total.sum();
      for (Index k = 0; k < width; k += kLanes) {
        Doubles ended = 0.0;
        for (Index j = 0; j < classes; ++j) {
          ended = multiply_add(at(chain_.predecessions, j * width + k), now.entered[j], ended);
        }
        ended.store(now.ended + k);
      }
    }
    return count;
  }

  void emit(const float* scores, const Row& to) const {
    const Index classes = chain_.classes, width = chain_.width;
    float top = scores[0];
    for (Index n = 1; n < kPhases * classes; ++n) top = std::max(top, scores[n]);
    for (Index p = 0; p < kPhases; ++p) {
      double* own = to.emissions + p * width;
      for (Index k = 0; k < width; k += kLanes) Doubles(0.0).store(own + k);
      for (Index k = 0; k < classes; ++k) own[k] = scores[p * classes + k] - top;
    }
    for (Index n = 0; n < kPhases * width; n += kLanes) {
      exp(max(Doubles::load(to.emissions + n), kLeastScore)).store(to.emissions + n);
    }
    *to.boundary =
        std::exp(std::clamp<double>(scores[kPhases * classes], -kMostBoundary, kMostBoundary));
  }

  // Moves the belief on to the frame of `now`.
  void forward(const Row& now, float* posteriors) {
    const Index classes = chain_.classes, width = chain_.width;
    double* belief = belief_.data();
    Doubles total = 0.0;
    for (Index k = 0; k < width; k += kLanes) {
      Doubles leaving = 0.0;
      for (Index n = k; n < chain_.size; n += width) {
        total = total + at(belief_, n),
        leaving = multiply_add(at(belief_, n), at(chain_.exit, n), leaving);
      }
      leaving.store(&leaving_[k]);
    }
    const double scale = 1 / total.sum();
    double* joint = joint_.reserve(width);
    total = 0.0;
    for (Index k = 0; k < width; k += kLanes) {
      Doubles arriving = 0.0, own = 0.0;
      for (Index j = 0; j < classes; ++j) {
        arriving = multiply_add(at(chain_.successions, j * width + k), leaving_[j], arriving);
      }
      arriving = arriving * *now.boundary;
      for (Index s = chain_.stages - 1, n = s * width + k; s >= 0; --s, n -= width) {
        Doubles value = at(belief_, n) * at(chain_.stay, n) + arriving * at(chain_.entry, n);
        if (s > 0)
          value = multiply_add(at(belief_, n - width), at(chain_.advance, n - width), value);
        own = multiply_add(value, Doubles::load(now.future + n), own);
        (value * (Doubles::load(now.emissions + chain_.phases[s] * width + k) * scale))
            .store(belief + n);
      }
      own.store(joint + k);
      total = total + own;
    }
    const double unit = 1 / total.sum();
    for (Index j = 0; j < classes; ++j) {
      posteriors[j] = float(joint[j] * unit);
      for (Index k = 0; k < width; k += kLanes) {
        const Doubles entered = Doubles::load(now.entered + k);
        multiply_add(entered, leaving_[j] * unit, at(counts_, j * width + k))
            .store(&counts_[j * width + k]);
      }
    }
  }

  // The first n of 0, step, 2 * step... below `end` at which the products add up to `target`.
  static Index pick(const double* a, const double* b, Index end, Index step, double target) {
    Index last = 0;
    for (Index n = 0; n < end; n += step) {
      if (a[n] * b[n] > 0) last = n;
      if ((target -= a[n] * b[n]) < 0) break;
    }
    return last;
  }

  // Puts each path in the frame before the first.
  void place_walkers(const StageJob& job, std::vector<Path>& paths) {
    std::vector<double> weights(chain_.size);
    double total = 0;
    for (Index n = 0; n < chain_.size; n += kLanes) {
      const Doubles weight = onward(row(0), n, n % chain_.width);
      weight.store(&weights[n]);
      total += (weight * at(belief_, n)).sum();
    }
    for (Path& path : paths) {
      Random random(0, walkers_.size());
      const Index state =
          pick(weights.data(), belief_.data(), chain_.size, 1, total * random.uniform());
      const Index label = state % chain_.width;
      walkers_.push_back({state, label, random});
      path.push_back({label == job.ongoing ? -job.age : 0, 0, label});
    }
  }

  // Every frame takes one number from the generator, so a tiny change in the scores stays local.
  ADAHMM_INLINE void walk(const Row& now, Index t, Walker& walker, Path& path) const {
    const Index n = walker.state, width = chain_.width, k = walker.label;
    const double stays = chain_.stay[n] * now.future[n];
    const double goes_on = stays + chain_.advance[n] * now.future[n + width];
    const double drawn = walker.random.uniform() * (goes_on + chain_.exit[n] * now.ended[k]);
    if (drawn < stays) return;
    if (drawn < goes_on) {
      walker.state += width;
      return;
    }
    Random random(Random(walker.random).bits(), 0);
    const Index j = pick(&chain_.successions[k * width], now.entered, chain_.classes, 1,
                         now.ended[k] * random.uniform());
    walker.state = j + pick(&chain_.entry[j], now.future + j, chain_.size - j, width,
                            now.entered[j] / *now.boundary * random.uniform());
    walker.label = j;
    if (t == 0)
      path.pop_back();
    else
      path.back().stop = t;
    path.push_back({t, 0, j});
  }

  const StageChain& chain_;
  const Index row_, block_;
  Buffer<double> rows_, checkpoints_, joint_;
  std::vector<double> belief_, leaving_, counts_;
  std::vector<Walker> walkers_;
};

}  // namespace adahmm
