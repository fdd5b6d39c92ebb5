// The caller's sequences, read in place.
#pragma once

#include <span>

#include "base/types.hpp"

namespace adahmm {

enum class Element { float32, float64, int64 };

constexpr char kMustBeFinite[] =
    "values must be finite, and small enough to square (write NaN for a missing value)";

// Frames [begin, end) of one sequence.
struct Span {
  Index sequence, begin, end;
  Index frames() const { return end - begin; }
};
using Spans = std::span<const Span>;

inline Index count_frames(Spans spans) {
  Index frames = 0;
  for (const Span& span : spans) frames += span.frames();
  return frames;
}

struct Sequences {
  Element element = Element::float64;
  bool allows_float = true;  // whether float32 values may be worked on as such
  Index width = 0;
  std::vector<const void*> starts;
  std::vector<Index> offsets{0};   // of each sequence among all frames, then the total
  const Index* numbers = nullptr;  // what the user calls each sequence; its position if null
  std::string name;

  Index size() const { return std::ssize(starts); }
  Index frames() const { return offsets.back(); }
  Index length(Index sequence) const { return offsets[sequence + 1] - offsets[sequence]; }

  // Calls use(values) with a pointer, of the stored type, to the span's first value.
  template <class Use>
  void visit(Span span, Use use) const {
    const void* start = starts[span.sequence];
    const Index skipped = span.begin * width;
    switch (element) {
      case Element::float32:
        return use(static_cast<const float*>(start) + skipped);
      case Element::float64:
        return use(static_cast<const double*>(start) + skipped);
      case Element::int64:
        return use(static_cast<const Index*>(start) + skipped);
    }
  }

  // The spans that make up frames [begin, end) of all sequences laid end to end.
  void locate(Index begin, Index end, std::vector<Span>& spans) const {
    spans.clear();
    Index n = std::upper_bound(offsets.begin(), offsets.end(), begin) - offsets.begin() - 1;
    for (; begin < end; begin = offsets[++n]) {
      spans.push_back({n, begin - offsets[n], std::min(end, offsets[n + 1]) - offsets[n]});
    }
  }
};

// Hands out the frames of some spans a block at a time, so that short sequences share blocks.
class BlockCutter {
 public:
  void start(Spans spans) {
    rest_ = spans;
    taken_ = 0;
  }

  // Moves to the next block and returns its number of frames, 0 at the end.
  Index next() {
    block_.clear();
    Index frames = 0;
    while (frames < kBlock && !rest_.empty()) {
      const Span& span = rest_.front();
      const Index count = std::min(kBlock - frames, span.frames() - taken_);
      block_.push_back({span.sequence, span.begin + taken_, span.begin + taken_ + count});
      frames += count;
      taken_ += count;
      if (taken_ == span.frames()) start(rest_.subspan(1));
    }
    return frames;
  }
  Spans block() const { return block_; }

 private:
  Spans rest_;
  Index taken_ = 0;
  std::vector<Span> block_;
};

// Writes the spans' frames as contiguous rows of Real, and returns their end.
template <class Real>
Real* copy_rows(const Sequences& data, Spans spans, Real* to) {
  for (const Span& span : spans) {
    data.visit(span, [&](const auto* values) {
      to = std::transform(values, values + span.frames() * data.width, to,
                          [](auto value) { return static_cast<Real>(value); });
    });
  }
  return to;
}

// The same rows, copied to `spare` only if they are not that already.
template <class Real>
const Real* read_rows(const Sequences& data, Spans spans, Buffer<Real>& spare) {
  const Real* rows = nullptr;
  if (spans.size() == 1) {
    data.visit(spans[0], [&]<class Stored>(const Stored* values) {
      if constexpr (std::is_same_v<Stored, Real>) rows = values;
    });
  }
  if (rows != nullptr) return rows;
  copy_rows(data, spans, spare.reserve(count_frames(spans) * data.width));
  return spare.data();
}

// Fetches the frames that follow a block into cache, a little at a time while that block is scored.
class Prefetcher {
 public:
  explicit Prefetcher(const Sequences& sequences) : data_(sequences) {}

  void follow(Spans block) {
    sequence_ = block.back().sequence;
    frames_left_ = kBlock;
    // A block of narrow frames is scored sooner than memory answers, so a later one is fetched.
    const Index later = block.back().end + kBytesAhead / block_bytes() * kBlock;
    enter(later < data_.length(sequence_) ? later : block.back().end);
  }

  void fetch(Index lines) {
    while (lines > 0) {
      while (at_ >= bytes_) {
        if (frames_left_ == 0 || sequence_ + 1 == data_.size()) return;
        ++sequence_;
        enter(0);
      }
      Index at = at_;
      for (; lines > 0 && at < bytes_; --lines, at += kLineBytes) {
        Eigen::internal::prefetch(start_ + at);
      }
      at_ = at;
    }
  }

  // The sink of a product of so many vectors, made to fetch a block along the way.
  template <class Sink>
  auto during(Index vectors, Sink sink) {
    struct Fetching : Sink {
      Prefetcher& prefetcher;
      Index lines_per_vector;
      void after_tile(Index done) const { prefetcher.fetch(done * lines_per_vector); }
    };
    return Fetching{sink, *this, divide_up(block_bytes(), kLineBytes * vectors)};
  }

 private:
  static constexpr Index kLineBytes = 64, kBytesAhead = 10'000;

  Index block_bytes() const {
    return kBlock * data_.width * (data_.element == Element::float32 ? 4 : 8);
  }

  void enter(Index begin) {
    const Index frames = std::min(frames_left_, data_.length(sequence_) - begin);
    frames_left_ -= frames;
    data_.visit({sequence_, begin, begin + frames}, [&](const auto* values) {
      start_ = reinterpret_cast<const char*>(values);
      bytes_ = frames * data_.width * static_cast<Index>(sizeof *values);
    });
    at_ = 0;
  }

  const Sequences& data_;
  const char* start_ = nullptr;
  Index sequence_ = 0, frames_left_ = 0, at_ = 0, bytes_ = 0;
};

}  // namespace adahmm
