// Some columns of the caller's sequences, read in place.
#pragma once

#include <numeric>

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

  // Writes column d as it was `lag` frames before each frame, which is NaN before a sequence.
  template <class Real>
  void copy(Spans spans, Index d, Index lag, Real* to, Index step = 1) const {
    for (const Span& span : spans) {
      const Index unknown = std::clamp<Index>(lag - span.begin, 0, span.frames());
      for (Index t = 0; t < unknown; ++t, to += step) *to = std::numeric_limits<Real>::quiet_NaN();
      const Span known{span.sequence, std::max<Index>(span.begin - lag, 0), span.end - lag};
      data.visit(known, [&, width = data.width, place = places_[d]](const auto* values) {
        for (Index t = 0, frames = known.frames(); t < frames; ++t, to += step) {
          *to = static_cast<Real>(values[t * width + place]);
        }
      });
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
  std::vector<Index> places_;
  std::vector<std::string> labels_;
  bool is_whole_ = true;
};

}  // namespace adahmm
