// Summaries of a recording's channels over windows around each frame, from running sums.
//
// A channel is a standardised feature, or a contrast between two. Output is by column, with a
// frame in each lane.
#pragma once

#include "base/exponential.hpp"
#include "base/parallel.hpp"
#include "frame_models/frame_sets.hpp"

namespace adahmm {

// For a half width h, with mean(a, b) over frames a to b:
enum class Summary : Index {
  kMean,    // mean(t - h, t + h)
  kSpread,  // the logarithm of the deviation over the same frames
  kSlope,   // mean(t, t + h) - mean(t - h, t)
  kStep,    // mean(t, t + h - 1) - mean(t - h, t - 1), largest where an event starts at t
  kChange,  // the size of all channels' steps, in one column
};

struct Windows {
  // |first(t) + sign * second(t + lag)|, centred. It shows correlation and periodicity.
  struct Contrast {
    Index first, second, lag, sign;  // `first` and `second` count among `features`
  };
  struct Window {
    Summary kind;
    Index half;
  };
  std::vector<Index> features;   // the columns of a recording that are read
  const double *centre, *scale;  // for each column of a recording
  const double* limit;           // the same, in scaled units; values are clipped to it
  double linear_range;           // scaled values grow only logarithmically beyond this
  double slope_gain, least_variance;
  std::vector<Contrast> contrasts;
  std::vector<Window> windows;

  Index channels() const { return std::ssize(features) + std::ssize(contrasts); }
  Index columns() const {
    Index count = 0;
    for (const Window& window : windows) count += window.kind == Summary::kChange ? 1 : channels();
    return count;
  }
  Index reach() const {
    Index half = 0, lag = 0;
    for (const Window& window : windows) half = std::max(half, window.half);
    for (const Contrast& contrast : contrasts) lag = std::max(lag, contrast.lag);
    return half + divide_up(lag, 2);
  }
};

// A recording, and the frames of it that are wanted.
struct Stretch {
  const void* values;
  bool is_float32;
  Index length, width;
  const Index* frames;  // ascending
  Index count;
  const double* offset;  // for each column, taken off every frame

  template <class Use>
  void with_values(Use use) const {
    is_float32 ? use(static_cast<const float*>(values)) : use(static_cast<const double*>(values));
  }
};

// Replaces positive values, or NaN, by their logarithms, up to a whole number of vectors.
template <class Real>
void take_logs(Real* values, Index count) {
  for (Index n = 0; n < count; n += Vec<Real>::size) {
    log_of_positive(Vec<Real>::load(values + n)).store(values + n);
  }
}

class RunningSums {
 public:
  explicit RunningSums(const Windows& spec) : spec_(spec), reach_(spec.reach()) {
    Index column = 0;
    for (const auto& [kind, half] : spec.windows) {
      const auto step = std::find_if(plan_.begin(), plan_.end(), [half = half](const Part& part) {
        return part.kind == Summary::kStep && part.half == half;
      });
      plan_.push_back({kind, half, column, step == plan_.end() ? -1 : step->column});
      column += kind == Summary::kChange ? 1 : spec.channels();
    }
  }

  // Gets ready for the frames from `first` up to `last`.
  void prepare(const Stretch& stretch, Index first, Index last) {
    origin_ = first - reach_;
    const Index size = last + reach_ - origin_;
    stride_ = round_up(size + 1, 8) | 8;  // an odd number of cache lines
    const Index total = spec_.channels() * stride_;
    double* values = sums_.reserve(total);
    std::fill_n(values, total, kMissing);
    const Index from = std::max<Index>(origin_, 0), to = std::min(last + reach_, stretch.length);
    stretch.with_values([&](const auto* frames) { standardise(frames, stretch, from, to); });
    double* channel = values + std::ssize(spec_.features) * stride_;
    for (const auto& [a, b, lag, sign] : spec_.contrasts) {
      const double *early = values + a * stride_, *late = values + b * stride_ + lag;
      for (Index n = 0; n + lag < size; ++n) {
        channel[n + lag / 2] = std::abs(early[n] + sign * late[n]);
      }
      channel += stride_;
    }
    double* __restrict squares = squares_.reserve(total);
    float* __restrict counts = counts_.reserve(total);
    for (Index at = 0; at < total; at += stride_) {
      double sum = 0, square = 0;
      std::int32_t count = 0;
      for (Index n = at; n <= at + size; ++n) {
        const double value = values[n];
        values[n] = sum, squares[n] = square, counts[n] = float(count);
        if (value == value) sum += value, square += value * value, ++count;
      }
    }
  }

  // Writes every column, `step` apart, for up to kFrames ascending frames. A window with no
  // observed value gives NaN.
  void summarise(const Index* frames, Index count, float* out, Index step) const {
    if (frames[count - 1] - frames[0] == count - 1) {
      fill([first = frames[0]](Index n) { return first + n; }, count, out, step);
    } else {
      fill([frames](Index n) { return frames[n]; }, count, out, step);
    }
  }

 private:
  static constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
  struct Part {
    Summary kind;
    Index half, column;
    Index steps;  // the first column of earlier steps of this width, or -1
  };

  template <class Real>
  void standardise(const Real* frames, const Stretch& stretch, Index first, Index last) {
    const double range = spec_.linear_range;
    double scaled[kFrames], sizes[kFrames] = {};
    for (Index from = first; from < last; from += kFrames) {
      const Index count = std::min(kFrames, last - from);
      double* to = &sums_[from - origin_];
      for (const Index d : spec_.features) {
        const double centre = spec_.centre[d] + stretch.offset[d];
        const double factor = 1 / (range * spec_.scale[d]), limit = spec_.limit[d] / range;
        const Real* x = frames + from * stretch.width + d;
        for (Index n = 0; n < count; ++n) scaled[n] = (x[n * stretch.width] - centre) * factor;
        for (Index n = 0; n < count; ++n) {  // asinh, which is odd
          const double size = std::min(std::abs(scaled[n]), limit);
          sizes[n] = size + std::sqrt(size * size + 1);
        }
        take_logs(sizes, count);
        for (Index n = 0; n < count; ++n) to[n] = std::copysign(range * sizes[n], scaled[n]);
        to += stride_;
      }
    }
  }

  // A channel at a time, while its sums are in cache.
  template <class Frame>
  void fill(Frame frame, Index count, float* out, Index step) const {
    const Index channels = spec_.channels();
    for (Index c = 0; c < channels; ++c) {
      for (const auto& [kind, half, column, earlier] : plan_) {
        if (kind != Summary::kChange) {
          fill_column(kind, half, c, frame, count, out + (column + c) * step);
          continue;
        }
        float fresh[kFrames], *__restrict total = out + column * step;
        if (earlier < 0) fill_column(Summary::kStep, half, c, frame, count, fresh);
        const float* steps = earlier < 0 ? fresh : out + (earlier + c) * step;
        if (c == 0) std::fill_n(total, count, 0.0f);
        for (Index n = 0; n < count; ++n) {
          const float seen = steps[n] == steps[n] ? steps[n] : 0;
          total[n] += seen * seen;
        }
        if (c + 1 < channels) continue;
        for (Index n = 0; n < count; ++n) total[n] = std::sqrt(total[n] / float(channels));
      }
    }
  }

  // Differences of sums need double precision, but the slow divisions do not.
  template <class Frame>
  void fill_column(Summary kind, Index half, Index channel, Frame frame, Index count,
                   float* __restrict out) const {
    const Index shift = channel * stride_ - origin_;
    const double *sums = sums_.data(), *squares = squares_.data();
    const float* counts = counts_.data();
    const auto seen = [&](Index from, Index to) { return counts[to] - counts[from]; };
    if (kind == Summary::kMean) {
      for (Index n = 0; n < count; ++n) {
        const Index from = frame(n) + shift - half, to = from + 2 * half + 1;
        out[n] = float(sums[to] - sums[from]) / seen(from, to);
      }
    } else if (kind == Summary::kSpread) {
      const auto least = float(spec_.least_variance);
      float variances[kFrames];
      std::fill(variances + count, variances + kFrames, 1.0f);
      for (Index n = 0; n < count; ++n) {
        const Index from = frame(n) + shift - half, to = from + 2 * half + 1;
        const float size = seen(from, to);
        const double sum = sums[to] - sums[from];
        const double scatter = size * (squares[to] - squares[from]) - sum * sum;
        variances[n] = std::abs(float(scatter)) / (size * size) + least;
      }
      take_logs(variances, count);
      for (Index n = 0; n < count; ++n) out[n] = variances[n] / 2;
    } else {
      const Index shared = kind == Summary::kSlope;
      // A step with few frames on one side, as at a recording's ends, is mostly noise.
      const float enough = shared ? 1 : float(half),
                  gain = float(spec_.slope_gain) / std::sqrt(enough);
      for (Index n = 0; n < count; ++n) {
        const Index t = frame(n) + shift, from = t - half, to = t + half + shared;
        const float before = seen(from, t + shared), after = seen(t, to);
        const double rise = (sums[to] - sums[t]) * before - (sums[t + shared] - sums[from]) * after;
        const float support = std::sqrt(std::min(std::min(before, after), enough));
        out[n] = gain * support * float(rise) / (before * after);
      }
    }
  }

  const Windows& spec_;
  const Index reach_;
  std::vector<Part> plan_;  // for each window
  Index origin_ = 0, stride_ = 0;
  Buffer<double> sums_, squares_;
  Buffer<float> counts_;
};

// Calls use(sums, frames, count, row, thread) for each block of up to kFrames wanted frames, where
// `row` counts the wanted frames of all stretches. `cycles` is the cost of `use` for one frame.
template <class Use>
void for_each_block(const Windows& spec, const std::vector<Stretch>& stretches, double cycles,
                    Threads threads, Use use) {
  struct Run {
    const Stretch* stretch;
    Index first, last, row;
  };
  // Long enough that the frames around a run are a small part of it, and else within the cache.
  const Index reach = spec.reach();
  const Index span =
      std::max({6 * reach, 32'768 / std::max<Index>(spec.channels(), 16), 4 * kFrames});
  std::vector<Run> runs;
  Index rows = 0, covered = 0;
  for (const Stretch& stretch : stretches) {
    const Index* frames = stretch.frames;
    for (Index first = 0, last = 1; first < stretch.count; first = last++) {
      while (last < stretch.count && frames[last] - frames[first] < span &&
             frames[last] - frames[last - 1] < 2 * reach + 16) {
        ++last;
      }
      runs.push_back({&stretch, first, last, rows + first});
      covered += frames[last - 1] - frames[first] + 2 * reach;
    }
    rows += stretch.count;
  }
  PerThread<RunningSums> sums(threads, [&] { return std::make_unique<RunningSums>(spec); });
  const double total = 15.0 * covered * spec.channels() + rows * (cycles + 2 * spec.columns());
  parallel_for(std::ssize(runs), total, threads, [&](Index task, int thread) {
    const auto [stretch, first, last, row] = runs[task];
    sums[thread].prepare(*stretch, stretch->frames[first], stretch->frames[last - 1] + 1);
    for (Index at = first; at < last; at += kFrames) {
      use(sums[thread], stretch->frames + at, std::min(kFrames, last - at), row + at - first,
          thread);
    }
  });
}

}  // namespace adahmm
