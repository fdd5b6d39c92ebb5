// A set of the frames of one block, as one bit for each.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "base/simd.hpp"

namespace adahmm {

using FrameSet = std::uint64_t;
constexpr Index kFrames = 64;

// The frames whose value is above `threshold`, after negation if `sign` is negative.
ADAHMM_INLINE FrameSet frames_above(const float* values, std::int32_t sign, float threshold) {
  using V = Vec<float>;
  const V::Packet flip = packet::pand(V(std::bit_cast<float>(sign)).lanes, V(-0.0f).lanes);
  const V::Packet least = V(threshold).lanes;
  const auto value = [&](Index v) ADAHMM_INLINE_LAMBDA {
    return packet::pxor(V::load(values + v * V::size).lanes, flip);
  };
#if defined(EIGEN_VECTORIZE_AVX512)
  const auto bits = [&](Index v) { return _mm512_cmp_ps_mask(least, value(v), _CMP_LT_OQ); };
  return _mm512_kunpackd(_mm512_kunpackw(bits(3), bits(2)), _mm512_kunpackw(bits(1), bits(0)));
#else
  FrameSet found = 0;
  unroll<kFrames / V::size>([&](auto v) ADAHMM_INLINE_LAMBDA {
#if defined(EIGEN_VECTORIZE_AVX)
    const FrameSet bits = unsigned(_mm256_movemask_ps(packet::pcmp_lt(least, value(v))));
#elif defined(EIGEN_VECTORIZE_SSE)
    const FrameSet bits = unsigned(_mm_movemask_ps(packet::pcmp_lt(least, value(v))));
#else
    constexpr float kPowers[] = {1, 2, 4, 8};
    static_assert(V::size <= std::ssize(kPowers));
    const auto bits = FrameSet(if_less(V(least), V(value(v)), V::load(kPowers), V(0.0f)).sum());
#endif
    found |= bits << v * V::size;
  });
  return found;
#endif
}

// Counts, up to 255, the sets that hold each frame.
class FrameCounts {
 public:
  ADAHMM_INLINE void add(FrameSet frames) {
#ifdef EIGEN_VECTORIZE_AVX512
    const __m512i counts = _mm512_load_si512(counts_);
    _mm512_store_si512(counts_, _mm512_sub_epi8(counts, _mm512_movm_epi8(frames)));
#else
    for (Index first = 0; first < kFrames; first += 8, frames >>= 8) {
      std::uint64_t eight;
      std::memcpy(&eight, counts_ + first, 8);
      eight += kBitsAsBytes[frames & 255];
      std::memcpy(counts_ + first, &eight, 8);
    }
#endif
  }
  void add_to(float* __restrict sums) const {
    for (Index n = 0; n < kFrames; ++n) sums[n] += counts_[n];
  }

 private:
  static constexpr auto kBitsAsBytes = [] {
    std::array<std::uint64_t, 256> table{};
    for (int bits = 0; bits < 256; ++bits) {
      std::array<std::uint8_t, 8> bytes{};
      for (int n = 0; n < 8; ++n) bytes[n] = bits >> n & 1;
      table[bits] = std::bit_cast<std::uint64_t>(bytes);
    }
    return table;
  }();
  alignas(64) std::uint8_t counts_[kFrames] = {};
};

}  // namespace adahmm
