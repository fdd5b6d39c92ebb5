// A set of the frames of one block, as one bit for each.
#pragma once

#include <bit>

#include "base/simd.hpp"

namespace adahmm {

using FrameSet = std::uint64_t;
constexpr Index kFrames = 64;

// The frames whose value is above `threshold`, after negation if `sign` is negative.
ADAHMM_INLINE FrameSet frames_above(const float* values, std::int32_t sign, float threshold) {
  using V = Vec<float>;
  const V factor = std::bit_cast<float>(std::bit_cast<std::int32_t>(1.0f) | (sign & INT32_MIN));
  FrameSet found = 0;
  unroll<kFrames / V::size>([&](auto v) ADAHMM_INLINE_LAMBDA {
    const V::Packet value = (V::load(values + v * V::size) * factor).lanes,
                    least = V(threshold).lanes;
#if defined(EIGEN_VECTORIZE_AVX512)
    const FrameSet bits = _mm512_cmp_ps_mask(least, value, _CMP_LT_OQ);
#elif defined(EIGEN_VECTORIZE_AVX)
    const FrameSet bits = unsigned(_mm256_movemask_ps(packet::pcmp_lt(least, value)));
#elif defined(EIGEN_VECTORIZE_SSE)
    const FrameSet bits = unsigned(_mm_movemask_ps(packet::pcmp_lt(least, value)));
#else
    constexpr float kPowers[] = {1, 2, 4, 8};
    static_assert(V::size <= std::ssize(kPowers));
    const auto bits = FrameSet(if_less(V(least), V(value), V::load(kPowers), V(0.0f)).sum());
#endif
    found |= bits << v * V::size;
  });
  return found;
}

// Counts, up to 255, the sets that hold each frame. Eight frames share a word, a byte for each.
class FrameCounts {
 public:
  ADAHMM_INLINE void add(FrameSet frames) {
    for (FrameSet bit = 0; bit < 8; ++bit) words_[bit] += frames >> bit & 0x0101010101010101;
  }
  void add_to(float* sums) const {
    for (int byte = 0; byte < 8; ++byte) {
      for (int bit = 0; bit < 8; ++bit) sums[8 * byte + bit] += int(words_[bit] >> 8 * byte & 255);
    }
  }

 private:
  std::uint64_t words_[8] = {};
};

}  // namespace adahmm
