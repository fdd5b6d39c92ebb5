// Cutting sequences into tasks of a bounded size.
//
// Short sequences are packed into batches. A long one is cut into pieces, which bounds memory and
// lets threads share it. Neighbouring pieces have one frame in common, whose emission belongs to
// the later piece.
#pragma once

#include "emissions/emissions.hpp"
#include "recursions/recursion.hpp"

namespace adahmm {

class Plan {
 public:
  // `forgets` says that cuts are likely to be cheap: see boundaries.hpp.
  Plan(const Emissions& emissions, const Recursion& recursion, bool keep, bool forgets)
      : data(emissions.data), frame_cycles(emissions.cycles() + recursion.cycles()) {
    const Index frame_bytes = 5 * 8 * recursion.stride +
                              (recursion.chain.moves ? 3 * 8 * recursion.chain.slots : 0) +
                              (keep ? emissions.kept_bytes() : 0);
    Index longest = std::max<Index>(kPieceBytes / frame_bytes, 64);
    // Cheap cuts keep pieces in cache, but each lane needs far more frames than a cut's proof.
    const Index ample =
        std::max({Index{4096}, 256 * recursion.states, 512 * recursion.together(1)});
    if (forgets) longest = std::min(longest, ample);

    for (Index n = 0; n < data.size(); ++n) {
      // Each cut keeps a row too, so pieces shorter than the root of the length save no memory.
      const Index length = data.length(n), root = static_cast<Index>(std::sqrt(length));
      const Index count = length > longest ? divide_up(length, std::max(longest, root)) : 1;
      for (Index k = 0; count > 1 && k < count; ++k) {
        pieces.push_back({n, length * k / count, std::min(length * (k + 1) / count + 1, length)});
        batch_ends.push_back(std::ssize(pieces));
      }
    }
    cut_pieces = std::ssize(pieces);

    const Index in_cache = std::min(kBatchBytes / frame_bytes, data.frames() / 64);
    const Index batch_frames = std::min(longest, std::max(4 * kBlock, in_cache));
    Index filled = 0, count = 0;
    for (Index n = 0; n < data.size(); ++n) {
      const Index length = data.length(n);
      if (length > longest) continue;
      // Sequences that can share a call stay together, as long as they fit in a piece.
      const bool joins = count % recursion.together(length) != 0;
      if (filled > 0 && filled + length > (joins ? longest : batch_frames)) {
        batch_ends.push_back(std::ssize(pieces));
        filled = count = 0;
      }
      pieces.push_back({n, 0, length});
      filled += length;
      ++count;
    }
    if (filled > 0) batch_ends.push_back(std::ssize(pieces));
  }

  Index batches() const { return std::ssize(batch_ends); }
  Index first_piece(Index batch) const { return batch ? batch_ends[batch - 1] : 0; }
  Spans batch(Index at) const {
    return Spans(pieces).subspan(first_piece(at), batch_ends[at] - first_piece(at));
  }
  bool is_first(Index piece) const { return pieces[piece].begin == 0; }
  bool is_last(Index piece) const {
    return pieces[piece].end == data.length(pieces[piece].sequence);
  }
  // Without the frame that the next piece owns.
  Index own_frames(Index piece) const { return pieces[piece].frames() - !is_last(piece); }
  Index position(Index piece) const {
    return data.offsets[pieces[piece].sequence] + pieces[piece].begin;
  }
  double cycles() const { return frame_cycles * static_cast<double>(data.frames()); }

  const Sequences& data;
  const double frame_cycles;
  std::vector<Span> pieces;  // those of cut sequences first, a batch each
  Index cut_pieces = 0;
  std::vector<Index> batch_ends;

 private:
  static constexpr Index kPieceBytes = 16 << 20, kBatchBytes = 256 << 10;
};

}  // namespace adahmm
