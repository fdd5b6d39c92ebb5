// The power in bands of a sound's short-time spectrum, with one window in each lane.
//
// Lanes over windows need no shuffles inside the FFT, and a window goes from samples to bands
// without leaving the cache.
#pragma once

#include <numbers>
#include <span>

#include "base/multiply.hpp"

namespace adahmm {

class BandPowers {
 public:
  using V = Vec<float>;
  static constexpr Index kWindows = V::size;  // at a time

  // `filters` is bands x (size / 2 + 1). `size` is a power of two, at least 4 and the taper's.
  BandPowers(std::span<const float> taper, Index size, const float* filters, Index bands)
      : taper_(taper), half_(size / 2), filters_(filters), roots_(size), reversed_(half_) {
    for (Index k = 0; k < size; ++k) {
      const double angle = -2 * std::numbers::pi * double(k) / double(size);
      roots_[k] = {float(std::cos(angle)), float(std::sin(angle))};
    }
    for (Index k = 1; k < half_; ++k) reversed_[k] = reversed_[k / 2] / 2 + k % 2 * half_ / 2;
    for (Index b = 0; b < bands; ++b) {
      const float* row = filters + b * (half_ + 1);
      Index first = 0, end = half_ + 1;
      while (first < end && row[first] == 0) ++first;
      while (first < end && row[end - 1] == 0) --end;
      supports_.emplace_back(first, end);
    }
  }

  // Adds `weight` times the powers of up to kWindows windows to `out`, which is count x bands.
  void add(const float* samples, const Index* starts, Index count, float weight, float* out,
           Buffer<float>& scratch) const {
    float* values = scratch.reserve((3 * half_ + 1) * kWindows);
    auto* points = reinterpret_cast<Complex*>(values);
    V* powers = reinterpret_cast<V*>(points + half_);
    read(samples, starts, count, reinterpret_cast<V*>(values));
    transform(points, half_);
    unpack(points, powers);
    const Index bands = std::ssize(supports_);
    for (Index b = 0; b < bands; ++b) {
      const float* row = filters_ + b * (half_ + 1);
      V sum = 0.0f;
      for (Index k = supports_[b].first; k < supports_[b].second; ++k) {
        sum = multiply_add(powers[k], row[k], sum);
      }
      float lanes[kWindows];
      (sum * weight).store(lanes);
      for (Index n = 0; n < count; ++n) out[n * bands + b] += lanes[n];
    }
  }

 private:
  struct Root {
    float real, imaginary;
  };
  struct Complex {
    V real, imaginary;
    ADAHMM_INLINE Complex operator+(Complex z) const {
      return {real + z.real, imaginary + z.imaginary};
    }
    ADAHMM_INLINE Complex operator-(Complex z) const {
      return {real - z.real, imaginary - z.imaginary};
    }
    ADAHMM_INLINE Complex operator*(Root w) const {
      return {multiply_add(real, w.real, imaginary * -w.imaginary),
              multiply_add(real, w.imaginary, imaginary * w.real)};
    }
    ADAHMM_INLINE V power() const { return multiply_add(real, real, imaginary * imaginary); }
  };

  // The tapered samples, padded with zeros. Idle lanes repeat the last window.
  void read(const float* samples, const Index* starts, Index count, V* to) const {
    const float* windows[kWindows];
    for (Index n = 0; n < kWindows; ++n) windows[n] = samples + starts[std::min(n, count - 1)];
    const Index width = std::ssize(taper_);
    Index t = 0;
    for (; t + kWindows <= width; t += kWindows) {
      const V taper = V::load(&taper_[t]);
      transpose_square<float>([&](int n)
                                  ADAHMM_INLINE_LAMBDA { return V::load(windows[n] + t) * taper; },
                              reinterpret_cast<float*>(to + t), kWindows);
    }
    for (; t < width; ++t) {
      float lanes[kWindows];
      for (Index n = 0; n < kWindows; ++n) lanes[n] = windows[n][t] * taper_[t];
      to[t] = V::load(lanes);
    }
    std::fill(to + width, to + 2 * half_, V(0.0f));
  }

  // Radix-4 decimation in frequency, in place. The result is in bit-reversed order.
  void transform(Complex* z, Index size) const {
    const Index quarter = size / 4, step = 2 * half_ / size;
    if (size == 2) std::tie(z[0], z[1]) = std::pair(z[0] + z[1], z[0] - z[1]);
    for (Index k = 0; k < quarter; ++k) {
      Complex &a = z[k], &b = z[k + quarter], &c = z[k + 2 * quarter], &d = z[k + 3 * quarter];
      const Complex even = a + c, odd = b + d, gap = a - c;
      const Complex turned{b.imaginary - d.imaginary, d.real - b.real};  // -i (b - d)
      a = even + odd;
      b = (even - odd) * roots_[2 * k * step];
      c = (gap + turned) * roots_[k * step];
      d = (gap - turned) * roots_[3 * k * step];
    }
    for (Index n = 0; quarter > 1 && n < 4; ++n) transform(z + n * quarter, quarter);
  }

  // The even samples were the real parts and the odd ones the imaginary, so with Z* = conj Z(M -
  // k), 2 X(k) = (Z + Z*) - i w^k (Z - Z*). Changing that sign gives the conjugate of 2 X(M - k).
  void unpack(const Complex* z, V* powers) const {
    for (Index k = 0; k <= half_ / 2; ++k) {
      const Complex a = z[reversed_[k]], b = z[reversed_[(half_ - k) & (half_ - 1)]];
      const Complex even{a.real + b.real, a.imaginary - b.imaginary};
      const Complex odd = Complex{a.imaginary + b.imaginary, b.real - a.real} * roots_[k];
      powers[k] = (even + odd).power() * 0.25f;
      powers[half_ - k] = (even - odd).power() * 0.25f;
    }
  }

  std::span<const float> taper_;
  Index half_;
  const float* filters_;
  std::vector<Root> roots_;  // exp(-2 pi i k / size)
  std::vector<Index> reversed_;
  std::vector<std::pair<Index, Index>> supports_;  // each band's bins
};

}  // namespace adahmm
