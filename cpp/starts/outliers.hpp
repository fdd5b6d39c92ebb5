// Finding the outliers that a sample of the frames would miss.
#pragma once

#include "base/parallel.hpp"
#include "base/sequences.hpp"

namespace adahmm {

// Positions of frames with a value outside [low, high]: the first few in each stretch of the data.
inline std::vector<Index> find_far_frames(const Sequences& data, const double* low,
                                          const double* high, Threads threads) {
  constexpr Index stretch = 8192, few = 8;
  const Index width = data.width, frames = data.frames();
  std::vector<std::vector<Index>> found(divide_up(frames, stretch));
  parallel_for(std::ssize(found), static_cast<double>(frames * width), threads,
               [&](Index task, int) {
                 std::vector<Span> spans;
                 data.locate(task * stretch, std::min(frames, (task + 1) * stretch), spans);
                 for (const Span& span : spans) {
                   data.visit(span, [&](const auto* values) {
                     for (Index t = span.begin; t < span.end; ++t, values += width) {
                       Index outside = 0;
                       for (Index d = 0; d < width; ++d) {
                         const auto value = static_cast<double>(values[d]);
                         outside += (value < low[d]) | (value > high[d]);
                       }
                       if (outside > 0 && std::ssize(found[task]) < few) {
                         found[task].push_back(data.offsets[span.sequence] + t);
                       }
                     }
                   });
                 }
               });
  std::vector<Index> all;
  for (const auto& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace adahmm
