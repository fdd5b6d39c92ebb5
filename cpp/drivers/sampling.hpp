// Draws from rows of probabilities and from Gaussians, given uniform and normal numbers.
#pragma once

#include "base/multiply.hpp"
#include "emissions/gaussians.hpp"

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
      // A bisection without branches, half of which would be mispredicted.
      Index first = 0;
      for (Index left = width; left > 1; left -= left / 2) {
        first += left / 2 * (row[first + left / 2 - 1] <= uniforms[n]);
      }
      out[n] = first;
    }
  });
}

// Turns each row of unit normals into a frame of its `chosen` Gaussian.
inline void colour(const Gaussians& gaussians, const Index* chosen, Eigen::Map<Matrix> rows) {
  const Index width = gaussians.features, stride = round_up(width, kLanes);
  // A row of deviations, or a Cholesky factor's transpose.
  std::vector<Matrix> roots(gaussians.form == Form::tied ? 1 : gaussians.count());
  parallel_for(std::ssize(roots), 0, {1, false}, [&](Index g, int) {
    if (gaussians.is_full) {
      roots[g].setZero(width, stride);
      roots[g].leftCols(width) = Eigen::LLT<Matrix>(gaussians.matrix(g)).matrixU();
    } else {
      roots[g].resize(1, width);
      for (Index d = 0; d < width; ++d) roots[g](0, d) = std::sqrt(gaussians.variance(g, d));
    }
  });
  parallel_for(divide_up(rows.rows(), kBlock), 0, {1, false}, [&](Index task, int) {
    Eigen::RowVectorXd product(stride);
    for (Index t = task * kBlock; t < std::min(rows.rows(), (task + 1) * kBlock); ++t) {
      const Matrix& root = roots[roots.size() > 1 ? chosen[t] : 0];
      const Eigen::Map<const Eigen::RowVectorXd> mean(gaussians.mean(chosen[t]), width);
      if (gaussians.is_full) {
        multiply<double>({&rows(t, 0), 0, 1}, root.data(), stride, 1, width, width,
                         StoreTo<double>{product.data(), 0});
        rows.row(t) = mean + product.head(width);
      } else {
        rows.row(t) = mean + rows.row(t).cwiseProduct(root.row(0));
      }
    }
  });
}

}  // namespace adahmm
