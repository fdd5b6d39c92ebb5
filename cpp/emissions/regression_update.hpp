// The M-step of a regression's weights. Its terms are 1 and the inputs.
#pragma once

#include <numeric>

#include "emissions/update.hpp"

namespace adahmm {

// The shortest x with `squares` x = b, for each column of b. `system` holds `squares`, whose
// diagonal is 1 or 0, and then b.
inline Matrix shortest_solutions(Matrix system) {
  const Index size = system.rows();
  // An unknown that the others explain to within rounding gets no equation of its own.
  const double least_pivot = 1e-13 * static_cast<double>(size);
  std::vector<Index> open(size);
  std::iota(open.begin(), open.end(), Index{0});
  // Gauss-Jordan elimination, from the largest pivot down.
  while (!open.empty()) {
    check_interrupt();
    const auto largest = std::ranges::max_element(open, {}, [&](Index n) { return system(n, n); });
    const Index pivot = *largest;
    if (!(system(pivot, pivot) > least_pivot)) break;
    open.erase(largest);
    system.row(pivot) /= double{system(pivot, pivot)};
    for (Index n = 0; n < size; ++n) {
      if (n != pivot) system.row(n) -= double{system(n, pivot)} * system.row(pivot);
    }
  }
  for (const Index n : open) system.row(n).setZero();
  Matrix solutions = system.rightCols(system.cols() - size);

  // Each open unknown gives a direction that changes nothing, and the shortest has none of those.
  Matrix idle(open.size(), size);
  for (Index k = 0; k < idle.rows(); ++k) {
    check_interrupt();
    idle.row(k) = system.col(open[k]);
    idle(k, open[k]) = -1;
    for (Index j = 0; j < k; ++j) idle.row(k) -= idle.row(k).dot(idle.row(j)) * idle.row(j);
    idle.row(k).normalize();
    for (auto x : solutions.colwise()) x -= idle.row(k).dot(x) * idle.row(k).transpose();
  }
  return solutions;
}

class RegressionUpdate {
 public:
  // The weights may move along the rows of `directions`. The old model counts as frames whose terms
  // have the mean squares `spreads`.
  RegressionUpdate(const double* spreads, Eigen::Map<const Matrix> directions, MomentLayout layout,
                   Prior prior)
      : spreads_(spreads, directions.cols()), directions_(directions), at_(layout), prior_(prior) {}

  // From one state's sums of products of the terms and the residuals, writes the smallest of the
  // best moves (columns x terms), and the moments of the residuals after it.
  void solve(Eigen::Map<const Matrix> products, double* moves, double* moments) const {
    const Index terms = spreads_.size(), columns = at_.features;
    const double count = products(0, 0), kept = prior_.old_share(count);
    Eigen::Map<Matrix> move(moves, columns, terms);
    Matrix scatter = products.bottomRightCorner(columns, columns);
    if (kept < 1 && directions_.rows() > 0) {
      Matrix equations = (1 - kept) / count * products.topRows(terms);
      equations.diagonal() += kept * spreads_;
      move = least_squares(equations).transpose();
      scatter -= product(move, products.topRightCorner(terms, columns));
    } else {
      move.setZero();
    }
    std::fill(moments, moments + at_.first(), count);
    std::fill(moments + at_.first(), moments + at_.second(), 0.0);
    for (Index n = 0; n < at_.size() - at_.second(); ++n) {
      moments[at_.second() + n] = at_.is_full ? scatter.data()[n] : scatter(n, n);
    }
  }

 private:
  // It skips the zeros of `left`, which most of a direction is.
  static Matrix product(const Matrix& left, const Matrix& right) {
    Matrix result = Matrix::Zero(left.rows(), right.cols());
    for (Index i = 0; i < left.rows(); ++i) {
      for (Index k = 0; k < left.cols(); ++k) {
        if (left(i, k) != 0) result.row(i) += left(i, k) * right.row(k);
      }
    }
    return result;
  }

  // (terms x columns), from the normal equations' left and right sides.
  Matrix least_squares(const Matrix& equations) const {
    const Index ways = directions_.rows();
    const Matrix along = product(directions_, equations);
    Matrix system(ways, ways + at_.features);
    system.leftCols(ways) = product(directions_, along.leftCols(spreads_.size()).transpose());
    system.rightCols(at_.features) = along.rightCols(at_.features);
    // In these units, the move does not depend on those of the inputs.
    const Eigen::VectorXd units =
        system.diagonal().unaryExpr([](double x) { return x > 0 ? 1 / std::sqrt(x) : 0.0; });
    system = units.asDiagonal() * system;
    system.leftCols(ways) = system.leftCols(ways) * units.asDiagonal();
    return product(directions_.transpose(), units.asDiagonal() * shortest_solutions(system));
  }

  Eigen::Map<const Eigen::VectorXd> spreads_;
  Eigen::Map<const Matrix> directions_;
  MomentLayout at_;
  Prior prior_;
};

}  // namespace adahmm
