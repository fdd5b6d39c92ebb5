// Spells each frame as one word of each codebook: the number of the nearest exemplar.
//
// A codebook of width 1 compares some channels of a frame. A wider one compares the shape of one
// channel around the frame: the means of its pieces, less their mean and over their deviation.
#pragma once

#include "frame_models/windows.hpp"

namespace adahmm {

struct Codebook {
  Index channel, size, width;  // `size` is the number of channels, or of pieces
  float floor;                 // added to a shape's variance, so that a flat one stays flat
  const float* exemplars;      // words x size
  Index words;
};

struct Vocabulary {
  const double *centre, *scale, *limit;
  const float* projection;  // channels x features, from standardised features
  Index features, channels, reach;
  std::vector<Codebook> codebooks;
};

// Each row has the vectors of all codebooks side by side, or else their words numbered throughout.
struct Spelling {
  float* vectors;
  std::int32_t* words;
};

class Speller {
 public:
  static constexpr Index kSpan = 4096;  // frames from the first to the last of one task

  explicit Speller(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
    Index largest = 0;
    for (const Codebook& book : vocabulary.codebooks) {
      largest = std::max(largest, book.size), all_sizes_ += book.size;
    }
    vectors_.resize(largest * kFrames);
  }

  void spell(const Stretch& stretch, const Index* frames, Index count, Spelling out, Index row) {
    add_up(stretch, frames[0] - vocabulary_.reach, frames[count - 1] + vocabulary_.reach + 1);
    const Index n_books = std::ssize(vocabulary_.codebooks);
    for (Index at = 0; at < count; at += kFrames) {
      const Index size = std::min(kFrames, count - at);
      Index column = 0, first_word = 0, number = 0;
      for (const Codebook& book : vocabulary_.codebooks) {
        fill(book, frames + at, size);
        float nearest[kFrames];
        if (out.words) find_nearest(book, nearest);
        for (Index n = 0; n < size; ++n) {
          const Index to = row + at + n;
          if (out.words) out.words[to * n_books + number] = std::int32_t(first_word + nearest[n]);
          for (Index d = 0; out.vectors && d < book.size; ++d) {
            out.vectors[to * all_sizes_ + column + d] = vectors_[d * kFrames + n];
          }
        }
        column += book.size, first_word += book.words, ++number;
      }
    }
  }

 private:
  static constexpr Index kHeld = 8;  // frames for which a missing feature keeps its last value

  // Running sums of each channel. The recording is mirrored at its ends.
  void add_up(const Stretch& stretch, Index first, Index stop) {
    const Index features = vocabulary_.features, period = 2 * stretch.length;
    first_ = first, stride_ = stop - first + 1;
    sums_.assign(vocabulary_.channels * stride_, 0.0);
    Eigen::VectorXf frame = Eigen::VectorXf::Zero(features);
    std::vector<Index> ages(features, kHeld);
    for (Index t = first - kHeld; t < stop; ++t) {
      const Index turn = (t % period + period) % period, at = std::min(turn, period - 1 - turn);
      stretch.with_values([&](const auto* values) {
        for (Index d = 0; d < features; ++d) {
          const double value =
              (values[at * features + d] - vocabulary_.centre[d]) / vocabulary_.scale[d];
          if (!std::isnan(value)) {
            frame[d] = float(std::clamp(value, -vocabulary_.limit[d], vocabulary_.limit[d]));
            ages[d] = 0;
          } else if (++ages[d] > kHeld) {
            frame[d] = 0;
          }
        }
      });
      for (Index c = 0; t >= first && c < vocabulary_.channels; ++c) {
        double* sum = &sums_[c * stride_ + t - first];
        const float* weights = vocabulary_.projection + c * features;
        sum[1] = sum[0] + Eigen::Map<const Eigen::VectorXf>(weights, features).dot(frame);
      }
    }
  }

  void fill(const Codebook& book, const Index* frames, Index count) {
    const bool is_shape = book.width > 1;
    float mean[kFrames] = {}, variance[kFrames] = {};
    for (Index d = 0; d < book.size; ++d) {
      const Index from = is_shape ? d * book.width / book.size : 0;
      const Index to = is_shape ? (d + 1) * book.width / book.size : 1;
      const Index start = (book.channel + d * !is_shape) * stride_ - first_ - book.width / 2;
      const double share = 1.0 / double(to - from);
      for (Index n = 0; n < count; ++n) {
        const double* sum = sums_.data() + (start + frames[n]);
        vectors_[d * kFrames + n] = float((sum[to] - sum[from]) * share);
        mean[n] += vectors_[d * kFrames + n] / float(book.size);
      }
    }
    if (!is_shape) return;
    for (Index d = 0; d < book.size; ++d) {
      for (Index n = 0; n < count; ++n) {
        const float gap = vectors_[d * kFrames + n] -= mean[n];
        variance[n] += gap * gap / float(book.size);
      }
    }
    for (Index n = 0; n < count; ++n) variance[n] = 1 / std::sqrt(variance[n] + book.floor);
    for (Index d = 0; d < book.size; ++d) {
      for (Index n = 0; n < count; ++n) vectors_[d * kFrames + n] *= variance[n];
    }
  }

  void find_nearest(const Codebook& book, float* nearest) const {
    using V = Vec<float>;
    constexpr int kVectors = 4;
    for (Index first = 0; first < kFrames; first += kVectors * V::size) {
      V least[kVectors], best[kVectors], sums[kVectors];
      unroll<kVectors>([&](auto v) ADAHMM_INLINE_LAMBDA { least[v] = 1e30f, best[v] = 0.0f; });
      for (Index word = 0; word < book.words; ++word) {
        unroll<kVectors>([&](auto v) ADAHMM_INLINE_LAMBDA { sums[v] = 0.0f; });
        for (Index d = 0; d < book.size; ++d) {
          unroll<kVectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
            const V gap = V::load(&vectors_[d * kFrames + first + v * V::size]) -
                          book.exemplars[word * book.size + d];
            sums[v] = multiply_add(gap, gap, sums[v]);
          });
        }
        unroll<kVectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
          best[v] = if_less(sums[v], least[v], V(float(word)), best[v]);
          least[v] = min(sums[v], least[v]);
        });
      }
      unroll<kVectors>([&](auto v)
                           ADAHMM_INLINE_LAMBDA { best[v].store(nearest + first + v * V::size); });
    }
  }

  const Vocabulary& vocabulary_;
  Index all_sizes_ = 0, first_ = 0, stride_ = 0;
  std::vector<double> sums_;
  std::vector<float> vectors_;  // columns of kFrames
};

inline void spell(const Vocabulary& vocabulary, const std::vector<Stretch>& stretches,
                  Threads threads, Spelling out) {
  struct Task {
    const Stretch* stretch;
    Index first, count, row;
  };
  std::vector<Task> tasks;
  Index row = 0;
  for (const Stretch& stretch : stretches) {
    const Index* frames = stretch.frames;
    for (Index at = 0, stop = 1; at < stretch.count; at = stop++) {
      // Frames whose windows do not meet share no sums.
      while (stop < stretch.count && frames[stop] - frames[at] < Speller::kSpan &&
             frames[stop] - frames[stop - 1] <= 2 * vocabulary.reach + 8) {
        ++stop;
      }
      tasks.push_back({&stretch, at, stop - at, row + at});
    }
    row += stretch.count;
  }
  PerThread<Speller> spellers(threads, [&] { return std::make_unique<Speller>(vocabulary); });
  const double cycles = double(row) * (vocabulary.features + 200 * vocabulary.codebooks.size());
  parallel_for(std::ssize(tasks), cycles, threads, [&](Index number, int thread) {
    const auto [stretch, first, count, first_row] = tasks[number];
    spellers[thread].spell(*stretch, stretch->frames + first, count, out, first_row);
  });
}

}  // namespace adahmm
