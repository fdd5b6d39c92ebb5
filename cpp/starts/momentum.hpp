// Carrying a parameter on beyond an EM step, without leaving the values that it may take.
#pragma once

#include <Eigen/Cholesky>
#include <numbers>
#include <numeric>
#include <span>

#include "base/types.hpp"

namespace adahmm {

enum class Domain { real, positive, fraction, probabilities, matrix, angle };

// Onward in a straight line if it rose. If it fell its inverse goes so, which never reaches zero.
inline double carry_positive(double now, double before, double strength) {
  constexpr double most = 4;
  if (!(now > 0 && before > 0)) return now;
  if (now > before) return now * (1 + strength * (std::min(now / before, most) - 1));
  return now / (1 + strength * (std::min(before / now, most) - 1));
}

// Repeats the share `strength` of the step from `before` to `now`. `width` is the length of a
// distribution, or of a matrix's side.
inline void carry_on(Domain domain, std::span<const double> now, const double* before, Index width,
                     double strength, double* out) {
  const Index size = std::ssize(now);
  for (Index n = 0; n < size; ++n) {
    if (domain == Domain::positive || domain == Domain::probabilities) {
      out[n] = carry_positive(now[n], before[n], strength);
    } else if (domain == Domain::fraction) {
      const double yes = carry_positive(now[n], before[n], strength);
      out[n] = yes / (yes + carry_positive(1 - now[n], 1 - before[n], strength));
    } else if (domain == Domain::angle) {
      constexpr double turn = 2 * std::numbers::pi;
      out[n] = std::remainder(now[n] + strength * std::remainder(now[n] - before[n], turn), turn);
    } else {
      out[n] = now[n] + strength * (now[n] - before[n]);
    }
  }
  for (Index at = 0; domain == Domain::probabilities && at < size; at += width) {
    if (std::equal(before + at, before + at + width, now.data() + at)) continue;
    // In order: a vectorised sum would depend on the address.
    const double total = std::accumulate(out + at, out + at + width, 0.0);
    for (Index n = at; n < at + width; ++n) out[n] /= total;
  }
  for (Index at = 0; domain == Domain::matrix && at < size; at += width * width) {
    const Eigen::Map<const Matrix> plain(now.data() + at, width, width);
    Eigen::Map<Matrix> carried(out + at, width, width);
    if (Eigen::LLT<Matrix>(carried - 0.25 * plain).info() != Eigen::Success) carried = plain;
  }
}

}  // namespace adahmm
