// A centre and a variance for each feature, which a few outliers cannot move.
#pragma once

#include <array>
#include <functional>
#include <span>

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
inline double rough_quantile(std::span<const double> values, double share) {
  constexpr Index most = 127;
  const Index size = std::ssize(values), count = std::min(size, most);
  std::array<double, most + 1> few;
  few.fill(kInfinity);
  for (Index n = 0; n < count; ++n) few[n] = values[size > most ? even_place(n, most, size) : n];
  const auto rank = static_cast<Index>(share * static_cast<double>(count - 1));
  // Bisection by counting, which has no branch for each value to mispredict.
  double low = -kInfinity, high = kInfinity;
  for (const double value : few) {
    if ((value <= low) | (value >= high)) continue;
    const Index below = std::ranges::count_if(few, [=](double other) { return other < value; });
    (below <= rank ? low : high) = value;
  }
  return low;
}

// Writes the values that pass a test, and returns those.
template <class Value, class Test>
std::span<double> keep_if(Index count, Value value_at, Test passes, double* out) {
  for (Index n = 0; n < count; ++n) out[n] = value_at(n);
  if (std::count_if(out, out + count, passes) == count) return {out, out + count};
  return {out, std::remove_if(out, out + count, std::not_fn(passes))};
}

// The median, and the variance of the values near it. NaN is skipped. The variance is 0 for a
// feature that is constant but for an outlier or two. `spare` has room for twice the frames.
inline std::pair<double, double> centre_and_spread(const double* column, Index step, Index frames,
                                                   double* spare) {
  const auto values = keep_if(
      frames, [=](Index t) { return column[t * step]; }, [](double x) { return x == x; }, spare);
  if (values.empty()) return {0, 0};
  const double centre = rough_quantile(values, 0.5);
  // Only values away from the centre set the scale, so a mostly-zero feature still has one.
  const auto distances = keep_if(
      std::ssize(values), [=](Index n) { return std::abs(values[n] - centre); },
      [](double distance) { return distance != 0; }, spare + frames);
  if (distances.size() <= (values.size() < 20 ? 0 : 2)) return {centre, 0};
  const double reach = 10 * rough_quantile(distances, 0.9);
  const auto inliers = keep_if(
      std::ssize(values), [=](Index n) { return values[n] - centre; },
      [=](double offset) { return std::abs(offset) <= reach; }, spare);
  const Eigen::Map<const Eigen::ArrayXd> offsets(inliers.data(), std::ssize(inliers));
  const double mean = offsets.mean();
  return {centre, offsets.square().mean() - mean * mean};
}

// Turns frames into (frame - centre) / scale, held within `limit`, which may be one number for all
// features. NaN becomes `missing`.
inline void standardise(std::span<double> frames, std::span<const double> centre,
                        std::span<const double> scale, std::span<const double> limit,
                        double missing) {
  // Several frames at a time, so that narrow ones fill the vectors.
  const std::size_t size = (1 + 64 / std::max<std::size_t>(centre.size(), 1)) * centre.size();
  std::vector<double> tiles(3 * size);
  double *centres = tiles.data(), *scales = centres + size, *limits = scales + size;
  for (std::size_t n = 0, d = 0; n < size; ++n, d = d + 1 < centre.size() ? d + 1 : 0) {
    centres[n] = centre[d], scales[n] = scale[d], limits[n] = limit[limit.size() > 1 ? d : 0];
  }
  for (std::size_t first = 0; first < frames.size(); first += size) {
    double* values = frames.data() + first;
    for (std::size_t n = 0, count = std::min(size, frames.size() - first); n < count; ++n) {
      const double value = (values[n] - centres[n]) / scales[n], most = limits[n];
      const double capped = value > most ? most : value, least = -most;
      const double held = capped < least ? least : capped;
      values[n] = value == value ? held : missing;
    }
  }
}

}  // namespace adahmm
