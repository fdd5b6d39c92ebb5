// A small generator (SplitMix64) that gives the same numbers with every standard library.
#pragma once

#include "base/types.hpp"

namespace adahmm {

class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed + kStep) + stream)) {}

  std::uint64_t bits() { return mix(state_ += kStep); }
  Index below(Index count) { return Index((bits() >> 32) * std::uint64_t(count) >> 32); }
  double uniform() { return double(Index(bits() >> 11)) * 0x1p-53; }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;
  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }
  std::uint64_t state_;
};

}  // namespace adahmm
