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
    std::vector<std::vector<Index>> members(shares.rows());
    for (Index n = 0; n < points.rows(); ++n) {
      if (states[n] < 0 || states[n] >= shares.rows()) refuse("there is no state ", states[n]);
      members[states[n]].push_back(n);
    }
    double total = 0;
    for (Index s = 0; s < shares.rows(); ++s) {
      const bool is_empty = members[s].empty();
      const Index size = is_empty ? points.rows() : std::ssize(members[s]);
      Matrix own(std::min(size, most), points.cols());
      Eigen::VectorXd masses(own.rows());
      for (Index n = 0; n < own.rows(); ++n) {
        const Index place = even_place(n, own.rows(), size);
        const Index row = is_empty ? place : members[s][place];
        own.row(n) = points.row(row), masses[n] = weights[row];
      }
      // So that a cluster's share is smoothed by one point, whatever the scale of the weights.
      const double unit = masses.mean();
      KMeans model({own.data(), own.rows(), own.cols()}, masses.data(), clusters, threads);
      model.fit(seed + s);
      centres.middleRows(s * clusters, clusters) = model.centres;
      for (Index n = 0; unit > 0 && n < own.rows(); ++n) {
        shares(s, model.labels[n]) += masses[n] / unit;
        if (is_empty) continue;
        residuals += masses[n] * (own.row(n) - model.centres.row(model.labels[n])).cwiseAbs2();
        total += masses[n];
      }
      shares.row(s) /= shares.row(s).sum();
    }
    if (total > 0) residuals /= total;
  }

  Matrix centres, shares;
  Eigen::RowVectorXd residuals;  // mean squared distances from the centres
};

}  // namespace adahmm
