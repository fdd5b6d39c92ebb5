// The variance floor of a full covariance matrix.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Jacobi>

#include "base/parallel.hpp"

namespace adahmm {

// Cyclic Jacobi rotations. `matrix` becomes diagonal; returns the eigenvectors as rows.
inline Matrix diagonalise(Matrix& matrix) {
  const Index size = matrix.rows();
  Matrix vectors = Matrix::Identity(size, size);
  for (int sweep = 0, rotations = 1; sweep < 40 && rotations > 0; ++sweep) {
    rotations = 0;
    for (Index p = 0; p < size; ++p) {
      check_interrupt();
      for (Index q = p + 1; q < size; ++q) {
        // Eigenvalues under 1 will be raised to it, so detail far below 1 is of no use.
        const double scale = std::max(matrix(p, p), 1.0) * std::max(matrix(q, q), 1.0);
        if (matrix(p, q) * matrix(p, q) <= 1e-26 * scale) continue;
        if (std::abs(matrix(p, q)) + std::max(matrix(p, p), matrix(q, q)) < 0.1 / double(size))
          continue;
        Eigen::JacobiRotation<double> rotation;
        rotation.makeJacobi(matrix, p, q);
        matrix.applyOnTheLeft(p, q, rotation.adjoint());
        matrix.applyOnTheRight(p, q, rotation);
        vectors.applyOnTheLeft(p, q, rotation.adjoint());
        ++rotations;
      }
    }
  }
  return vectors;
}

// The most likely covariance that is at least diag(floor) in every direction: in units of the
// floor, eigenvalues under 1 become 1. Being the constrained optimum, it keeps EM from falling.
inline Matrix floor_covariance(const Matrix& covariance, const double* floor) {
  const Index size = covariance.rows();
  // Beside a huge variance, a smaller floor would be lost in rounding.
  const Eigen::VectorXd units = Eigen::Map<const Eigen::VectorXd>(floor, size)
                                    .cwiseMax(1e-12 * covariance.diagonal())
                                    .cwiseSqrt();
  const Eigen::VectorXd inverse = units.cwiseInverse();
  Matrix scaled = inverse.asDiagonal() * covariance * inverse.asDiagonal();
  if (Eigen::LLT<Matrix>(scaled - Matrix::Identity(size, size)).info() == Eigen::Success) {
    return covariance;
  }
  const Matrix vectors = diagonalise(scaled);
  const Matrix root =
      scaled.diagonal().cwiseMax(1.0).cwiseSqrt().asDiagonal() * vectors * units.asDiagonal();
  const Matrix floored = root.transpose() * root;
  return 0.5 * (floored + floored.transpose());
}

}  // namespace adahmm
