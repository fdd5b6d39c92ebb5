// Paths drawn from the posterior: filter forward, then draw each state given the next.
//
// It works on logarithms, since the state that later frames call for may have been too unlikely
// for a double at the time.
#pragma once

#include "base/parallel.hpp"
#include "emissions/emissions.hpp"
#include "recursions/chain.hpp"

namespace adahmm {

class PathDrawer {
 public:
  PathDrawer(const Emissions& emissions, const Chain& chain)
      : emissions_(emissions), chain_(chain), arrivals_(chain.states) {
    for (const Edge& edge : chain.edges) arrivals_[edge.target].push_back(edge);
  }

  // `uniforms` and `paths` are frames x count, over all sequences. Returns the first frame that no
  // path reaches, or -1.
  Index draw(Index sequence, const double* uniforms, Index count, Index* paths) const {
    const Index frames = emissions_.data.length(sequence), states = chain_.states;
    const Span whole{sequence, 0, frames};
    Matrix scores(frames, emissions_.states), filtered(frames, states), moves;
    emissions_.scorer()->score({&whole, 1}, scores.data(), emissions_.states, false);
    if (chain_.moves) chain_.moves->write(whole, moves);
    const Index offset = emissions_.data.offsets[sequence];

    std::vector<double> totals;
    const auto weigh_arrivals = [&](Index t, Index state) {
      totals.clear();
      for (const Edge& edge : arrivals_[state]) {
        const double move = chain_.moves ? moves(edge.slot, t) : edge.log;
        totals.push_back(filtered(t - 1, edge.source) + move);
      }
      return add_up(totals);
    };
    for (Index t = 0; t < frames; ++t) {
      if (t % kBlock == 0) check_interrupt();
      const Index known = chain_.known ? chain_.known[offset + t] : -1;
      for (Index s = 0; s < states; ++s) {
        const double score = known < 0 || known == column(s) ? scores(t, column(s)) : -kInfinity;
        filtered(t, s) = (t ? weigh_arrivals(t, s) : chain_.start[s]) + score;
      }
      const double top = filtered.row(t).maxCoeff();
      if (top == -kInfinity) return t;
      filtered.row(t).array() -= top;
    }

    for (Index path = 0; path < count; ++path) {
      check_interrupt();
      totals.assign(&filtered(frames - 1, 0), &filtered(frames - 1, 0) + states);
      add_up(totals);
      for (Index t = frames - 1, state = -1; t >= 0; --t) {
        const Index at = (offset + t) * count + path;
        const Index choice =
            std::upper_bound(totals.begin(), totals.end() - 1, uniforms[at] * totals.back()) -
            totals.begin();
        state = state < 0 ? choice : arrivals_[state][choice].source;
        paths[at] = column(state);
        if (t > 0) weigh_arrivals(t, state);
      }
    }
    return -1;
  }

 private:
  Index column(Index state) const { return chain_.columns.empty() ? state : chain_.columns[state]; }

  // Turns log weights into running totals on any scale, and returns the log of their sum.
  static double add_up(std::vector<double>& logs) {
    const double top = logs.empty() ? -kInfinity : *std::ranges::max_element(logs);
    if (top == -kInfinity) return top;
    double total = 0;
    for (double& value : logs) value = total += std::exp(value - top);
    return top + std::log(total);
  }

  const Emissions& emissions_;
  const Chain& chain_;
  std::vector<std::vector<Edge>> arrivals_;
};

}  // namespace adahmm
