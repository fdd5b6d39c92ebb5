// Draws from rows of probabilities, given uniform numbers.
#pragma once

#include "base/parallel.hpp"

namespace adahmm {

// Writes one column of `table` per uniform. Draw n is from row rows[n]; if `rows` is null, it is
// from the row named by the previous draw, and the first is from the table's last row.
inline void draw(Matrix table, const Index* rows, const double* uniforms, Index count, Index* out) {
  const Index width = table.cols();
  for (Index r = 0; r < table.rows(); ++r) {
    for (Index c = 1; c < width; ++c) table(r, c) += table(r, c - 1);
    table.row(r) /= double{table(r, width - 1)};
  }
  constexpr Index range = 1 << 16;
  // One thread takes the tasks in order, which a chain of draws needs.
  parallel_for(divide_up(count, range), 0, {1, false}, [&](Index task, int) {
    for (Index n = task * range; n < std::min(count, (task + 1) * range); ++n) {
      const double* row = &table(rows ? rows[n] : n ? out[n - 1] : table.rows() - 1, 0);
      out[n] = std::upper_bound(row, row + width - 1, uniforms[n]) - row;
    }
  });
}

}  // namespace adahmm
