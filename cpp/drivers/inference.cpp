#include "drivers/inference.hpp"

#include "drivers/boundaries.hpp"
#include "recursions/extended_range.hpp"
#include "recursions/scaled.hpp"
#include "recursions/viterbi.hpp"

namespace adahmm {
namespace {

std::unique_ptr<Smoother> make_smoother(const Chain& chain, bool reversed, bool will_smooth) {
  if (ScaledSmoother::suits(chain)) {
    return std::make_unique<ScaledSmoother>(chain, reversed, will_smooth);
  }
  return std::make_unique<WideSmoother>(chain, reversed, will_smooth);
}

// What every job does: score a batch, run forward over each of its pieces, and total the gains.
class Pass {
 public:
  Pass(const Emissions& emissions, const Chain& chain, const Recursion& recursion, bool keep,
       Threads threads, Results results)
      : plan(emissions, recursion, keep, ScaledSmoother::suits(chain)),
        workspaces(threads, [&] { return std::make_unique<Workspace>(emissions, chain); }),
        entries(plan, recursion, false, chain.start),
        chain_(chain),
        emission_count_(emissions.states),
        recursion_(recursion),
        keep_(keep),
        threads_(threads),
        results_(results),
        outcomes_(plan.pieces.size()) {}

  // Calls after_piece(piece, rows, workspace, is_possible) and after_batch(batch, workspace).
  // With `scores_only`, pieces that finding the entries already ran are not run again.
  template <class AfterPiece, class AfterBatch>
  void run(bool scores_only, AfterPiece after_piece, AfterBatch after_batch) {
    parallel_for(plan.batches(), plan.cycles(), threads_, [&](Index batch, int thread) {
      Index piece = plan.first_piece(batch);
      if (scores_only && entries.outcome(piece)) {
        outcomes_[piece] = *entries.outcome(piece);
        return;
      }
      Workspace& work = workspaces[thread];
      for (double* rows = work.score(plan.batch(batch), keep_); piece < plan.batch_ends[batch];) {
        outcomes_[piece] = run_piece(piece, rows, work);
        after_piece(piece, rows, work, outcomes_[piece].impossible_at < 0);
        rows += plan.pieces[piece++].frames() * work.stride;
      }
      after_batch(batch, work);
    });
    add_gains();
  }

  Outcome run_piece(Index piece, double* rows, Workspace& work) const {
    work.load_moves(plan.pieces[piece], false);
    return work.run(recursion_, rows, plan.pieces[piece].frames(), entries.entry(piece),
                    !plan.is_last(piece));
  }

  // At the end of a sequence, starts each block's score at the log of its total weight.
  void sum_exit(Index piece, const double* exit) const {
    if (!plan.is_last(piece)) return;
    double* score = results_.scores + plan.pieces[piece].sequence * std::ssize(chain_.blocks);
    for (const Index size : chain_.blocks) {
      const double* end = exit + size;
      const double top = *std::max_element(exit, end);
      double total = 0;
      for (; exit < end; ++exit) total += *exit - top > -40 ? std::exp(*exit - top) : 0;
      *score++ = top + std::log(total);
    }
  }

  void copy_probabilities(Index piece, const double* rows, Workspace& work) const {
    const Index states = emission_count_, stride = work.emission_stride;
    double* to = results_.probabilities + plan.position(piece) * states;
    const Index frames = plan.own_frames(piece);
    rows = work.by_emission(rows, frames);
    // Whole vectors spill into the next row, which is written afterwards.
    const Index spilling = std::max<Index>(0, frames - divide_up(stride, states));
    for (Index t = 0; t < spilling; ++t) scale_row(rows + t * stride, to + t * states, stride, 1);
    for (Index t = spilling; t < frames; ++t)
      std::copy_n(rows + t * stride, states, to + t * states);
  }

  const Plan plan;
  PerThread<Workspace> workspaces;
  Boundaries entries;

 private:
  void add_gains() const {
    const Index blocks = std::ssize(chain_.blocks);
    for (Index piece = 0; piece < std::ssize(outcomes_); ++piece) {
      const auto [sequence, begin, end] = plan.pieces[piece];
      const auto [gain, impossible_at] = outcomes_[piece];
      for (Index b = 0; b < blocks; ++b) results_.scores[sequence * blocks + b] += gain;
      Index& earliest = results_.impossible_at[sequence];
      if (begin == 0) earliest = -1;
      if (earliest < 0 && impossible_at >= 0) earliest = begin + impossible_at;
    }
  }

  const Chain& chain_;
  Index emission_count_;
  const Recursion& recursion_;
  bool keep_;
  Threads threads_;
  Results results_;
  std::vector<Outcome> outcomes_;
};

constexpr auto kNothing = [](Index, Workspace&) {};

}  // namespace

void run_forward(const Emissions& emissions, const Chain& chain, Threads threads, Results results) {
  const auto smoother = make_smoother(chain, false, false);
  Pass pass(emissions, chain, *smoother, false, threads, results);
  Boundaries::find({&pass.entries}, pass.workspaces, threads);
  const auto finish = [&](Index piece, double* rows, Workspace& work, bool is_possible) {
    pass.sum_exit(piece, work.exit.data());
    if (results.probabilities == nullptr) return;
    const Index frames = pass.plan.own_frames(piece);
    if (is_possible) {
      smoother->filter(rows, frames, work.trellis);
    } else {
      std::fill_n(rows, frames * work.stride, 0.0);
    }
    pass.copy_probabilities(piece, rows, work);
  };
  pass.run(results.probabilities == nullptr, finish, kNothing);
}

Sums run_forward_backward(const Emissions& emissions, const Chain& chain, const double* weights,
                          Threads threads, Results results) {
  const bool counts = results.transitions != nullptr;
  const Index stride = chain.stride();
  const auto smoother = make_smoother(chain, false, true);
  Pass pass(emissions, chain, *smoother, counts, threads, results);
  const Plan& plan = pass.plan;
  const auto reversed = plan.cut_pieces ? make_smoother(chain, true, false) : nullptr;
  Boundaries futures(plan, reversed ? *reversed : *smoother, true, std::vector<double>(stride));
  Boundaries::find({&pass.entries, &futures}, pass.workspaces, threads);

  const auto smooth = [&](Index piece, double* rows, Workspace& work, bool) {
    pass.sum_exit(piece, work.exit.data());
    const Span span = plan.pieces[piece];
    double* last = rows + (span.frames() - 1) * stride;
    std::copy_n(work.exit.data(), stride, last);
    if (!plan.is_last(piece)) {
      add_row(last, work.shared.data(), stride);
      add_row(last, futures.entry(piece), stride);
    }
    if (const double top = row_max(last, stride); top > -kInfinity) {
      softmax_row(last, stride, top, weights ? weights[span.sequence] : 1);
      smoother->backward(rows, span.frames(), work.trellis,
                         counts ? &work.sums.transitions : nullptr);
      if (counts && chain.moves) {
        chain.moves->accumulate(span, work.trellis.moves, work.trellis.move_counts,
                                work.sums.transitions);
      }
    } else {
      std::fill_n(rows, span.frames() * stride, 0.0);
    }
    if (results.probabilities) pass.copy_probabilities(piece, rows, work);
    if (!plan.is_last(piece)) std::fill_n(last, stride, 0.0);
    if (counts && plan.is_first(piece)) add_row(work.sums.starts.reach(stride), rows, stride);
  };
  OrderedTotal total;
  pass.run(false, smooth, [&](Index batch, Workspace& work) {
    if (!counts) return;
    work.accumulate(plan.batch(batch));
    total.add(batch, work.sums);
  });

  Sums sums = total.take();
  if (counts) {
    for (Index s = 0; s < chain.states; ++s) results.starts[s] = sums.starts[s];
    if (chain.moves) {
      for (Index n = 0; n < sums.transitions.size(); ++n)
        results.transitions[n] = sums.transitions[n];
    } else {
      smoother->count_transitions(sums.transitions, results.transitions);
    }
  }
  return sums;
}

void run_viterbi(const Emissions& emissions, const Chain& chain, Threads threads, Results results) {
  const Viterbi viterbi(chain);
  Pass pass(emissions, chain, viterbi, false, threads, results);
  const Plan& plan = pass.plan;
  Boundaries::find({&pass.entries}, pass.workspaces, threads);

  // A piece cannot know the state in which the next one will start, so it guesses.
  std::vector<Index> guesses(plan.cut_pieces);
  const auto trace = [&](Index piece, double* rows, Workspace& work, bool is_possible) {
    const Span span = plan.pieces[piece];
    Index* path = results.path + plan.position(piece);
    double* exit = work.exit.data();
    if (!plan.is_last(piece)) add_row(exit, work.shared.data(), work.stride);
    const Index state = std::max_element(exit, exit + chain.states) - exit;
    if (plan.is_last(piece)) {
      results.scores[span.sequence] = 0;
      path[span.frames() - 1] = state;
    } else {
      guesses[piece] = state;
    }
    if (is_possible) viterbi.trace_back(rows, span.frames(), work.trellis, state, path);
  };
  pass.run(false, trace, kNothing);

  // A wrong guess is mended from the true state. That may change the piece's own first state, so
  // each sequence is mended from its end.
  parallel_for(plan.cut_pieces, plan.cycles(), threads, [&](Index piece, int thread) {
    if (!plan.is_last(piece) || results.impossible_at[plan.pieces[piece].sequence] >= 0) return;
    while (!plan.is_first(piece)) {
      const Index state = results.path[plan.position(piece--)];
      if (state == guesses[piece]) continue;
      check_interrupt();
      Workspace& work = pass.workspaces[thread];
      double* rows = work.score(plan.batch(piece), false);
      pass.run_piece(piece, rows, work);
      viterbi.trace_back(rows, plan.pieces[piece].frames(), work.trellis, state,
                         results.path + plan.position(piece));
    }
  });
}

}  // namespace adahmm
