// Some columns of the caller's sequences, read in place.
#pragma once

#include <numeric>

#include "base/multiply.hpp"
#include "base/sequences.hpp"

namespace adahmm {

class Columns {
 public:
  // All the columns. Errors number those that have no label.
  explicit Columns(const Sequences& sequences, std::vector<std::string> labels = {})
      : data(sequences), places_(data.width), labels_(std::move(labels)) {
    std::iota(places_.begin(), places_.end(), Index{0});
  }

  // `labels` is what errors call each of the columns at `places`.
  Columns(const Sequences& sequences, std::vector<Index> places, std::vector<std::string> labels)
      : data(sequences), places_(std::move(places)), labels_(std::move(labels)) {
    if (places_.empty() || labels_.size() != places_.size()) refuse("each column needs a label");
    is_whole_ = size() == data.width;
    for (Index d = 0; d < size(); ++d) {
      if (places_[d] < 0 || places_[d] >= data.width) {
        refuse(data.name, " has no column ", labels_[d]);
      }
      is_whole_ &= places_[d] == d;
    }
  }

  Index size() const { return std::ssize(places_); }
  Index place(Index d) const { return places_[d]; }
  bool is_whole() const { return is_whole_; }

  // The spans' frames as contiguous rows, copied to `spare` only if they are not that already.
  template <class Real>
  const Real* rows(Spans spans, Buffer<Real>& spare) const {
    if (is_whole_) return read_rows(data, spans, spare);
    Real* rows = spare.reserve(count_frames(spans) * size());
    for (Index d = 0; d < size(); ++d) copy(spans, d, 0, rows + d, size());
    return rows;
  }

  // Writes a block as size() x kBlock values. Those past its last frame are undefined.
  template <class Real>
  void read_block(Spans block, Real* to, Buffer<Real>& spare) const {
    if (!is_whole_) {
      for (Index d = 0; d < size(); ++d) copy(block, d, 0, to + d * kBlock);
    } else if (size() <= kNarrow) {
      for (const Span& span : block) {
        data.visit(span, [&](const auto* values) { read_narrow(values, span.frames(), to); });
        to += span.frames();
      }
    } else if (size() < Vec<Real>::size) {
      transpose(rows(block, spare), size(), count_frames(block), size(), to, kBlock);
    } else {
      data.visit(block[0], [&]<class Stored>(const Stored*) { read_wide<Stored>(block, to); });
    }
  }

  // Writes column d as it was `lag` frames before each frame, which is NaN before a sequence.
  template <class Real>
  void copy(Spans spans, Index d, Index lag, Real* to, Index step = 1) const {
    for (const Span& span : spans) {
      const Index unknown = std::clamp<Index>(lag - span.begin, 0, span.frames());
      for (Index t = 0; t < unknown; ++t, to += step) *to = std::numeric_limits<Real>::quiet_NaN();
      const Span known{span.sequence, std::max<Index>(span.begin - lag, 0), span.end - lag};
      const Index frames = span.frames() - unknown;
      data.visit(known, [=, width = data.width, place = places_[d]](const auto* values) {
        for (Index t = 0; t < frames; ++t) {
          to[t * step] = static_cast<Real>(values[t * width + place]);
        }
      });
      to += frames * step;
    }
  }

  // Refuses the first value that fails is_valid(value, d), if there is one.
  template <class Test, class... Parts>
  void require(Spans spans, Test is_valid, const Parts&... expected) const {
    for (const Span& span : spans) {
      data.visit(span, [&](const auto* values) {
        for (Index t = span.begin; t < span.end; ++t, values += data.width) {
          for (Index d = 0; d < size(); ++d) {
            if (is_valid(static_cast<double>(values[places_[d]]), d)) continue;
            const Index sequence = data.numbers ? data.numbers[span.sequence] : span.sequence;
            refuse(data.name, " has the value ", values[places_[d]], " in sequence ", sequence,
                   ", frame ", t, ", column ",
                   d < std::ssize(labels_) ? labels_[d] : std::to_string(d), ": ", expected...);
          }
        }
      });
    }
  }

  const Sequences& data;

 private:
  static constexpr int kNarrow = 4;

  // Given the width, compilers part the columns with a few shuffles, far fewer than a square's.
  template <class Stored, class Real>
  void read_narrow(const Stored* __restrict from, Index frames, Real* __restrict to) const {
    with_fixed_size<kNarrow>(size(), [=](auto width) {
      for (Index t = 0; t < frames; ++t) {
        for (int d = 0; d < width(); ++d) to[d * kBlock + t] = Real(from[t * width() + d]);
      }
    });
  }

  // Rows that fill a vector are transposed from where they lie.
  template <class Stored, class Real>
  void read_wide(Spans block, Real* to) const {
    constexpr Index lanes = Vec<Real>::size;
    const Index width = data.width;
    const Stored* starts[kBlock];
    Index frames = 0;
    for (const auto [sequence, begin, end] : block) {
      const auto* values = static_cast<const Stored*>(data.starts[sequence]);
      for (Index t = begin; t < end; ++t) starts[frames++] = values + t * width;
    }
    std::fill(starts + frames, starts + round_up(frames, lanes), starts[0]);
    for (Index t = 0; t < frames; t += lanes) {
      for (Index across = 0; across < width; across += lanes) {
        const Index d = std::min(across, width - lanes);
        transpose_square<Real>(
            [&](int n) ADAHMM_INLINE_LAMBDA { return Vec<Real>::load(starts[t + n] + d); },
            to + d * kBlock + t, kBlock);
      }
    }
  }

  std::vector<Index> places_;
  std::vector<std::string> labels_;
  bool is_whole_ = true;
};

}  // namespace adahmm
