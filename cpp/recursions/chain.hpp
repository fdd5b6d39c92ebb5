// A Markov chain, as a list of its possible transitions.
#pragma once

#include <numeric>

#include "base/sequences.hpp"
#include "base/simd.hpp"
#include "base/statistics.hpp"

namespace adahmm {

// How far probabilities may add up from 1: enough for values that have been through float32.
constexpr double kSumTolerance = 1e-5;

struct Edge {
  Index source, target;
  Index slot;  // its place in the caller's storage, dense or sparse, and so in the counts
  double log;
};

// Transition weights that change with time. Matrices are slots x frames of the span, and column t
// is the move into frame t. The first column is never used.
class Moves {
 public:
  virtual ~Moves() = default;
  virtual void write(Span span, Matrix& logs) const = 0;

  // Takes the expected number of each move.
  virtual void accumulate(Span span, const Matrix& logs, const Matrix& counts,
                          Tally& sums) const = 0;
};

// Logarithms of start and transition weights. The matrix is block diagonal: one block for one
// model, and one for each model of a bank.
struct Chain {
  std::vector<Index> blocks;  // their sizes
  std::vector<Edge> edges;    // in order of source, then of target
  std::vector<double> start;  // padded to the stride with minus infinity
  Index states = 0, slots = 0;

  std::unique_ptr<Moves> moves;  // if set, its weights replace those of the edges
  std::vector<Index> columns;    // each state's emission; empty if each has its own
  const Index* known = nullptr;  // for each frame, the only emission allowed, or -1

  Index stride() const { return round_up(states, kLanes); }
  bool is_full() const { return std::ssize(edges) == states * states; }

  // Calls use(edge) in order of source. In a reversed chain, time runs back.
  template <class Use>
  void each_edge(bool reversed, Use use) const {
    if (!reversed) {
      for (const Edge& edge : edges) use(edge);
      return;
    }
    std::vector<Index> next(states + 1);
    for (const Edge& edge : edges) ++next[edge.target + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<const Edge*> order(edges.size());
    for (const Edge& edge : edges) order[next[edge.target]++] = &edge;
    for (const Edge* edge : order) use(Edge{edge->target, edge->source, edge->slot, edge->log});
  }
};

}  // namespace adahmm
