// A centre and a variance for one feature, which a few outliers cannot move.
#pragma once

#include "base/types.hpp"

namespace adahmm {

// Place n of `count` that are spread evenly below `size`. Offsets that differ from stretch to
// stretch keep in step with no period in the data.
inline Index even_place(Index n, Index count, Index size) {
  if (count == size) return n;
  const Index first = n * size / count, room = (n + 1) * size / count - first;
  return first + (n * 2654435761 >> 8) % room;
}

// The quantile of an even few of the values: all that a choice of scale needs.
inline double rough_quantile(const std::vector<double>& values, double share) {
  constexpr Index most = 127;
  double few[most];
  const Index size = std::ssize(values), count = std::min(size, most);
  for (Index n = 0; n < count; ++n) few[n] = values[even_place(n, count, size)];
  double* rank = few + static_cast<Index>(share * static_cast<double>(count - 1));
  std::nth_element(few, rank, few + count);
  return *rank;
}

// The median, and the variance of the values near it. NaN is skipped. The variance is 0 for a
// feature that is constant but for an outlier or two.
inline std::pair<double, double> centre_and_spread(const double* column, Index step, Index frames) {
  std::vector<double> values, distances;
  values.reserve(frames);
  distances.reserve(frames);
  for (Index t = 0; t < frames; ++t) {
    if (!std::isnan(column[t * step])) values.push_back(column[t * step]);
  }
  if (values.empty()) return {0, 0};
  const double centre = rough_quantile(values, 0.5);
  // Only values away from the centre set the scale, so a mostly-zero feature still has one.
  for (double value : values) {
    if (value != centre) distances.push_back(std::abs(value - centre));
  }
  if (distances.size() <= (values.size() < 20 ? 0 : 2)) return {centre, 0};
  const double reach = 10 * rough_quantile(distances, 0.9);
  double count = 0, sum = 0, squares = 0;
  for (double value : values) {
    const double offset = value - centre;
    if (std::abs(offset) <= reach) count += 1, sum += offset, squares += offset * offset;
  }
  return {centre, squares / count - sum / count * (sum / count)};
}

}  // namespace adahmm
