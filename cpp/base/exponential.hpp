// The exponential, whole or as mantissa and exponent, and its inverse.
//
// Its arguments here are never far above zero and never NaN, which saves the range checks that make
// a general exp twice as slow. exp(-inf) is exactly 0.
#pragma once

#include <array>
#include <numbers>

#include "base/simd.hpp"

namespace adahmm {

template <class Real>
struct FloatFormat {
  static constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
  static constexpr Real bias = std::numeric_limits<Real>::max_exponent - 1;
  // Adding this rounds to an integer, and leaves that integer's biased form in the low bits.
  static constexpr Real rounder = Real(1.5) * Real(Index{1} << fraction_bits) + bias;
};

template <class Real>
ADAHMM_INLINE Vec<Real> low_bits_as_exponent(Vec<Real> rounded) {
  using Packet = typename Vec<Real>::Packet;
  using Integers = typename packet::unpacket_traits<Packet>::integer_packet;
  const Integers bits = packet::preinterpret<Integers>(rounded.lanes);
  return packet::preinterpret<Packet>(
      packet::plogical_shift_left<FloatFormat<Real>::fraction_bits>(bits));
}

// 2^whole for whole numbers up to 1023; exactly 0 below -1022.
ADAHMM_INLINE Doubles power_of_two(Doubles whole) {
  using Format = FloatFormat<double>;
  return low_bits_as_exponent(max(whole, -Format::bias) + Format::rounder);
}

// x - whole * log(2), with log(2) in two parts so that the first product is exact.
template <class Real>
ADAHMM_INLINE Vec<Real> remainder_of(Vec<Real> x, Vec<Real> whole) {
  constexpr double high = 0.693359375;
  return multiply_add(whole, Real(high - kLog2), multiply_add(whole, Real(-high), x));
}

constexpr double inverse_factorial(int n) { return n < 2 ? 1 : inverse_factorial(n - 1) / n; }

// exp(r) for |r| <= log(2) / 2: a Taylor series, its even and odd halves side by side.
template <class Real>
ADAHMM_INLINE Vec<Real> exp_near_zero(Vec<Real> r) {
  constexpr int degree = std::is_same_v<Real, float> ? 7 : 11;
  const Vec<Real> square = r * r;
  Vec<Real> odd = Real(inverse_factorial(degree)), even = Real(inverse_factorial(degree - 1));
  unroll<degree / 2>([&](auto step) ADAHMM_INLINE_LAMBDA {
    constexpr int power = degree - 2 - 2 * decltype(step)::value;
    constexpr Real odd_term = Real(inverse_factorial(power));
    constexpr Real even_term = Real(inverse_factorial(power - 1));
    odd = multiply_add(odd, square, odd_term);
    even = multiply_add(even, square, even_term);
  });
  return multiply_add(odd, r, even);
}

#ifdef EIGEN_VECTORIZE_AVX512

// 2^(n / 16) for n from 0 to 15.
template <class Real>
alignas(64) inline constexpr auto kSixteenths = [] {
  std::array<Real, 16> powers{};
  for (int n = 0; n < 16; ++n) {
    double sum = 1;
    for (int k = 24; k > 0; --k) sum = 1 + sum * (n * kLog2 / 16) / k;
    powers[n] = Real(sum);
  }
  return powers;
}();

// factor * 2^power, for a multiple of 1/16 whose sixteenths are also the low bits of `rounded`.
ADAHMM_INLINE Doubles times_power(Doubles factor, Doubles power, Doubles rounded) {
  const double* table = kSixteenths<double>.data();
  const Doubles fraction = _mm512_permutex2var_pd(
      _mm512_load_pd(table), _mm512_castpd_si512(rounded.lanes), _mm512_load_pd(table + 8));
  return _mm512_scalef_pd((factor * fraction).lanes, power.lanes);
}
ADAHMM_INLINE Vec<float> times_power(Vec<float> factor, Vec<float> power, Vec<float> rounded) {
  const Vec<float> fraction = _mm512_permutexvar_ps(_mm512_castps_si512(rounded.lanes),
                                                    _mm512_load_ps(kSixteenths<float>.data()));
  return _mm512_scalef_ps((factor * fraction).lanes, power.lanes);
}

// exp(x) for x <= 0. A table that fits in registers halves the series.
template <class Real>
ADAHMM_INLINE Vec<Real> exp(Vec<Real> x) {
  using Format = FloatFormat<Real>;
  constexpr int degree = std::is_same_v<Real, float> ? 3 : 6;
  constexpr Real rounder = (Format::rounder - Format::bias) / 16;
  x = max(x, -Format::bias);
  const Vec<Real> rounded = multiply_add(x, Real(1 / kLog2), rounder), power = rounded - rounder;
  const Vec<Real> rest = multiply_add(power, Real(-kLog2), x);
  Vec<Real> series = Real(inverse_factorial(degree));
  unroll<degree>([&](auto step) ADAHMM_INLINE_LAMBDA {
    constexpr Real term = Real(inverse_factorial(degree - 1 - decltype(step)::value));
    series = multiply_add(series, rest, term);
  });
  return times_power(series, power, rounded);
}

#else

// exp(x) for x <= 0.
template <class Real>
ADAHMM_INLINE Vec<Real> exp(Vec<Real> x) {
  using Format = FloatFormat<Real>;
  x = max(x, Real(-Format::bias * kLog2));
  const Vec<Real> rounded = multiply_add(x, Real(1 / kLog2), Format::rounder);
  return exp_near_zero(remainder_of(x, rounded - Format::rounder)) * low_bits_as_exponent(rounded);
}

#endif

// log(x) for positive x far from overflow, in a third of the general one's time.
template <class Real>
ADAHMM_INLINE Vec<Real> log_of_positive(Vec<Real> x) {
  using Format = FloatFormat<Real>;
  using Packet = typename Vec<Real>::Packet;
  using Integers = typename packet::unpacket_traits<Packet>::integer_packet;
  constexpr int terms = std::is_same_v<Real, float> ? 4 : 10;
  constexpr Real rounder = Format::rounder - Format::bias;
  // x = 2^whole * mantissa, with the mantissa within a factor of sqrt(2) of 1.
  const Integers biased = packet::plogical_shift_right<Format::fraction_bits>(
      packet::preinterpret<Integers>((x * std::numbers::sqrt2_v<Real>).lanes));
  const Vec<Real> rounded =
      packet::por(packet::preinterpret<Packet>(biased), Vec<Real>(rounder).lanes);
  const Vec<Real> whole = rounded - Format::rounder;
  const Vec<Real> power = low_bits_as_exponent(rounded);
  // log(mantissa) = 2 atanh(ratio)
  const Vec<Real> ratio = (x - power) / (x + power);
  const Vec<Real> square = ratio * ratio, fourth = square * square;
  Vec<Real> odd = Real(2.0 / (2 * terms - 1)), even = Real(2.0 / (2 * terms - 3));
  unroll<terms / 2 - 1>([&](auto step) ADAHMM_INLINE_LAMBDA {
    constexpr int k = terms - 3 - 2 * decltype(step)::value;
    odd = multiply_add(odd, fourth, Real(2.0 / (2 * k + 1)));
    even = multiply_add(even, fourth, Real(2.0 / (2 * k - 1)));
  });
  return multiply_add(multiply_add(odd, square, even), ratio, whole * Real(kLog2));
}

// mantissa * 2^exponent, with the exponent in a double of its own: it cannot underflow.
struct Wide {
  Doubles mantissa, exponent;
};

// The exponent of probability zero. It is finite so that differences are never NaN.
constexpr double kNever = -1e300;
constexpr bool is_never(double exponent) { return exponent < kNever / 2; }

// exp(x) for any x below infinity.
ADAHMM_INLINE Wide wide_exp(Doubles x) {
  constexpr double rounder = FloatFormat<double>::rounder;
  x = max(x, kNever);
  const Doubles whole = multiply_add(x, 1 / kLog2, rounder) - rounder;
  // Beyond 2^51 the remainder is rounding noise, which only has to stay bounded.
  return {exp_near_zero(min(max(remainder_of(x, whole), -0.5), 0.5)), whole};
}

// Turns logarithms whose largest is `top` into probabilities that add up to `total`.
ADAHMM_INLINE void softmax_row(double* row, Index count, double top, double total) {
  for (Index s = 0; s < count; s += kLanes) exp(Doubles::load(row + s) - top).store(row + s);
  scale_row(row, row, count, total / row_sum(row, count));
}

}  // namespace adahmm
