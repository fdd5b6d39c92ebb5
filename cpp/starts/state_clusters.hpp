// k-means within each state, for starting the mixtures of states whose frames are given.
#pragma once

#include "starts/kmeans.hpp"
#include "starts/spread.hpp"

namespace adahmm {

struct StateClusters {
  StateClusters(Index states, Index clusters, Index features)
      : centres(states * clusters, features),
        shares(Matrix::Ones(states, clusters)),
        residuals(Eigen::RowVectorXd::Zero(features)) {}

  // Takes up to `most` of each state's points. A state that has none takes them from all.
  void fit(Eigen::Map<const Matrix> points, const double* weights, const Index* states, Index most,
           std::uint64_t seed, Threads threads) {
    const Index clusters = shares.cols();
    const Groups groups({states, states + points.rows()}, shares.rows());
    double total = 0;
    for (Index s = 0; s < shares.rows(); ++s) {
      const std::span<const Index> members = groups[s];
      const Index size = members.empty() ? points.rows() : std::ssize(members);
      const Index count = std::min(size, most);
      Matrix own(count, points.cols());
      Eigen::VectorXd masses(count);
      with_width(points.cols(), [&](auto width) {
        for (Index n = 0; n < count; ++n) {
          const Index place = even_place(n, count, size);
          const Index row = members.empty() ? place : members[place];
          for (Index d = 0; d < width; ++d)
            own.data()[n * width + d] = points.data()[row * width + d];
          masses[n] = weights[row];
        }
      });
      // So that a cluster's share is smoothed by one point, whatever the scale of the weights.
      const double unit = masses.mean();
      KMeans model({own.data(), count, own.cols()}, masses.data(), clusters, threads);
      model.fit(seed + s);
      centres.middleRows(s * clusters, clusters) = model.centres;
      if (unit > 0) shares.row(s) += model.masses().transpose() / unit;
      shares.row(s) /= shares.row(s).sum();
      if (members.empty()) continue;
      total += masses.sum();
      with_width(points.cols(), [&](auto width) {
        double* __restrict sums = residuals.data();
        for (Index n = 0; n < count; ++n) {
          const double *point = own.data() + n * width,
                       *centre = &model.centres(model.labels[n], 0);
          for (Index d = 0; d < width; ++d) {
            sums[d] += masses[n] * (point[d] - centre[d]) * (point[d] - centre[d]);
          }
        }
      });
    }
    if (total > 0) residuals /= total;
  }

  Matrix centres, shares;
  Eigen::RowVectorXd residuals;  // mean squared distances from the centres
};

}  // namespace adahmm
