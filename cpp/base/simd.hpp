// One SIMD register with operators, over Eigen's portable packet primitives.
#pragma once

#include <type_traits>
#include <utility>

#include "base/types.hpp"

// Instrumenting every forced copy would take the sanitizers many minutes.
#if defined(__SANITIZE_ADDRESS__)
#define ADAHMM_INLINE inline
#define ADAHMM_INLINE_LAMBDA
#elif defined(__GNUC__)
#define ADAHMM_INLINE inline __attribute__((always_inline))
#define ADAHMM_INLINE_LAMBDA __attribute__((always_inline))
#else
#define ADAHMM_INLINE __forceinline
#define ADAHMM_INLINE_LAMBDA
#endif

namespace adahmm {

namespace packet = Eigen::internal;

template <class Real>
struct Vec {
  using Packet = typename packet::packet_traits<Real>::type;
  static constexpr Index size = packet::unpacket_traits<Packet>::size;
  Packet lanes;

  Vec() = default;
  ADAHMM_INLINE Vec(Packet value) : lanes(value) {}
  ADAHMM_INLINE Vec(Real value) : lanes(packet::pset1<Packet>(value)) {}
  static ADAHMM_INLINE Vec load(const Real* from) { return packet::ploadu<Packet>(from); }
  template <class Stored>
  static ADAHMM_INLINE Vec load(const Stored* from) {
    Real values[size];
    for (Index n = 0; n < size; ++n) values[n] = static_cast<Real>(from[n]);
    return load(values);
  }
  ADAHMM_INLINE void store(Real* to) const { packet::pstoreu(to, lanes); }

  ADAHMM_INLINE Real lane(Index at) const {
    Real values[size];
    store(values);
    return values[at];
  }
  ADAHMM_INLINE Real sum() const { return packet::predux(lanes); }
  ADAHMM_INLINE Real largest() const { return packet::predux_max(lanes); }

  friend ADAHMM_INLINE Vec operator+(Vec a, Vec b) { return packet::padd(a.lanes, b.lanes); }
  friend ADAHMM_INLINE Vec operator-(Vec a, Vec b) { return packet::psub(a.lanes, b.lanes); }
  friend ADAHMM_INLINE Vec operator*(Vec a, Vec b) { return packet::pmul(a.lanes, b.lanes); }
  friend ADAHMM_INLINE Vec operator/(Vec a, Vec b) { return packet::pdiv(a.lanes, b.lanes); }
  friend ADAHMM_INLINE Vec max(Vec a, Vec b) { return packet::pmax(a.lanes, b.lanes); }
  friend ADAHMM_INLINE Vec min(Vec a, Vec b) { return packet::pmin(a.lanes, b.lanes); }
  friend ADAHMM_INLINE Vec if_less(Vec a, Vec b, Vec then, Vec otherwise) {
    return packet::pselect(packet::pcmp_lt(a.lanes, b.lanes), then.lanes, otherwise.lanes);
  }
  friend ADAHMM_INLINE Vec log(Vec a) { return packet::plog(a.lanes); }
  friend ADAHMM_INLINE Vec multiply_add(Vec a, Vec b, Vec c) {
    return packet::pmadd(a.lanes, b.lanes, c.lanes);
  }
};

using Doubles = Vec<double>;
constexpr Index kLanes = Doubles::size;
constexpr int kRegisters = EIGEN_ARCH_DEFAULT_NUMBER_OF_REGISTERS;

template <class Body, int... Steps>
ADAHMM_INLINE void unroll(std::integer_sequence<int, Steps...>, Body&& body) {
  (body(std::integral_constant<int, Steps>{}), ...);
}

// body(0), ..., body(Count - 1) with constant arguments, so that arrays stay in registers.
template <int Count, class Body>
ADAHMM_INLINE void unroll(Body&& body) {
  unroll(std::make_integer_sequence<int, Count>{}, body);
}

// Calls use(constant) with `size` if that is small, and with 0 otherwise.
template <int Most = 8, class Use>
auto with_fixed_size(Index size, Use use) {
  if constexpr (Most > 0) {
    if (size != Most) return with_fixed_size<Most - 1>(size, use);
  }
  return use(std::integral_constant<int, Most>{});
}

// Adds `count` doubles, a multiple of kLanes.
ADAHMM_INLINE void add_row(double* to, const double* from, Index count) {
  for (Index s = 0; s < count; s += kLanes) {
    (Doubles::load(to + s) + Doubles::load(from + s)).store(to + s);
  }
}

ADAHMM_INLINE double row_max(const double* row, Index count) {
  Doubles top = Doubles::load(row);
  for (Index s = kLanes; s < count; s += kLanes) top = max(top, Doubles::load(row + s));
  return top.largest();
}

ADAHMM_INLINE double row_sum(const double* row, Index count) {
  Doubles total = Doubles::load(row);
  for (Index s = kLanes; s < count; s += kLanes) total = total + Doubles::load(row + s);
  return total.sum();
}

// to = from * factor + offset
ADAHMM_INLINE void scale_row(const double* from, double* to, Index count, double factor,
                             double offset = 0) {
  for (Index s = 0; s < count; s += kLanes) {
    multiply_add(Doubles::load(from + s), factor, offset).store(to + s);
  }
}

}  // namespace adahmm
