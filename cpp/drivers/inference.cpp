#include "drivers/inference.hpp"

#include "drivers/boundaries.hpp"
#include "drivers/screening.hpp"
#include "recursions/extended_range.hpp"
#include "recursions/few_states.hpp"
#include "recursions/scaled.hpp"
#include "recursions/short_runs.hpp"
#include "recursions/viterbi.hpp"

namespace adahmm {
namespace {

std::unique_ptr<Smoother> make_smoother(const Chain& chain, bool reversed, bool will_smooth) {
  if (!ScaledSmoother::suits(chain))
    return std::make_unique<WideSmoother>(chain, reversed, will_smooth);
  if (chain.states <= kFewStates) return std::make_unique<FewStateSmoother>(chain, reversed);
  return std::make_unique<ScaledSmoother>(chain, reversed, will_smooth);
}

std::unique_ptr<Decoder> make_decoder(const Chain& chain) {
  if (chain.states <= kFewStates && !chain.moves) return std::make_unique<FewStateViterbi>(chain);
  return std::make_unique<Viterbi>(chain);
}

bool any_possible(Runs runs) { return std::ranges::any_of(runs, &Run::is_possible); }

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

  // Calls after_runs(first piece, runs, workspace) and after_batch(batch, workspace).
  // With `scores_only`, pieces that finding the entries already ran are not run again.
  template <class AfterRuns, class AfterBatch>
  void run(bool scores_only, AfterRuns after_runs, AfterBatch after_batch) {
    parallel_for(plan.batches(), plan.cycles(), threads_, [&](Index batch, int thread) {
      Index piece = plan.first_piece(batch);
      if (scores_only && entries.outcome(piece)) {
        outcomes_[piece] = *entries.outcome(piece);
        return;
      }
      Workspace& work = workspaces[thread];
      double* rows = work.score(plan.batch(batch), keep_);
      while (piece < plan.batch_ends[batch]) {
        const Runs runs = run_pieces(piece, plan.batch_ends[batch], rows, work);
        after_runs(piece, runs, work);
        for (const Run& run : runs) {
          outcomes_[piece++] = run.outcome;
          rows += run.frames * work.stride;
        }
      }
      after_batch(batch, work);
    });
    add_gains();
  }

  // Runs forward over as many of the pieces [first, end) as one call takes.
  Runs run_pieces(Index first, Index end, double* rows, Workspace& work) {
    const Index together = recursion_.together(plan.pieces[first].frames());
    work.load_moves(plan.pieces[first], false);
    for (Index piece = first; piece < std::min(end, first + together); ++piece) {
      const Index frames = plan.pieces[piece].frames();
      if (recursion_.together(frames) != together) break;
      work.queue(rows, frames, entries.entry(piece), !plan.is_last(piece), entries.notes(piece));
      rows += frames * work.stride;
    }
    return work.run(recursion_);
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
  const bool in_lanes =
      !results.probabilities && !ScaledSmoother::suits(chain) && ShortRunScorer::suits(chain);
  const auto smoother =
      in_lanes ? std::make_unique<ShortRunScorer>(chain) : make_smoother(chain, false, false);
  Pass pass(emissions, chain, *smoother, false, threads, results);
  Boundaries::find({&pass.entries}, pass.workspaces, threads);
  const auto finish = [&](Index piece, Runs runs, Workspace& work) {
    if (results.probabilities && any_possible(runs)) smoother->filter(runs, work.trellis);
    for (const Run& run : runs) {
      pass.sum_exit(piece, run.exit);
      if (results.probabilities) {
        if (!run.is_possible()) std::fill_n(run.rows, run.frames * work.stride, 0.0);
        pass.copy_probabilities(piece, run.rows, work);
      }
      ++piece;
    }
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

  const auto last_row = [&](const Run& run) { return run.rows + (run.frames - 1) * stride; };
  // Writes the last row's posteriors. Without a path, all rows are zeros and the result is false.
  const auto open = [&](Index piece, const Run& run, Workspace& work) {
    pass.sum_exit(piece, run.exit);
    double* last = last_row(run);
    std::copy_n(run.exit, stride, last);
    if (!plan.is_last(piece)) {
      add_row(last, work.shared.data(), stride);
      add_row(last, futures.entry(piece), stride);
    }
    const double top = row_max(last, stride);
    if (top == -kInfinity) {
      std::fill_n(run.rows, run.frames * stride, 0.0);
      return false;
    }
    softmax_row(last, stride, top, weights ? weights[plan.pieces[piece].sequence] : 1);
    return true;
  };
  const auto smooth = [&](Index piece, Runs runs, Workspace& work) {
    bool has_path = false;
    for (Index n = 0; n < std::ssize(runs); ++n) has_path |= open(piece + n, runs[n], work);
    Trellis& trellis = work.trellis;
    if (has_path) smoother->backward(runs, trellis, counts ? &work.sums.transitions : nullptr);
    if (has_path && counts && chain.moves) {
      chain.moves->accumulate(plan.pieces[piece], trellis.moves, trellis.move_counts,
                              work.sums.transitions);
    }
    for (const Run& run : runs) {
      if (results.probabilities) pass.copy_probabilities(piece, run.rows, work);
      if (!plan.is_last(piece)) std::fill_n(last_row(run), stride, 0.0);
      if (counts && plan.is_first(piece)) add_row(work.sums.starts.reach(stride), run.rows, stride);
      ++piece;
    }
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
  const auto decoder = make_decoder(chain);
  std::optional<ScreenedEmissions> screened;
  if (ScreenedEmissions::suit(emissions, chain)) screened.emplace(emissions, chain);
  Pass pass(screened ? *screened : emissions, chain, *decoder, false, threads, results);
  const Plan& plan = pass.plan;
  Boundaries::find({&pass.entries}, pass.workspaces, threads);

  // A piece cannot know the state in which the next one will start, so it guesses.
  std::vector<Index> guesses(plan.cut_pieces);
  const auto trace = [&](Index piece, Runs runs, Workspace& work) {
    for (Run& run : runs) {
      run.path = results.path + plan.position(piece);
      if (!plan.is_last(piece)) add_row(run.exit, work.shared.data(), work.stride);
      run.last_state = std::max_element(run.exit, run.exit + chain.states) - run.exit;
      if (plan.is_last(piece)) {
        results.scores[plan.pieces[piece].sequence] = 0;
        run.path[run.frames - 1] = run.last_state;
      } else {
        guesses[piece] = run.last_state;
      }
      ++piece;
    }
    if (any_possible(runs)) decoder->trace_back(runs, work.trellis);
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
      const Runs runs =
          pass.run_pieces(piece, piece + 1, work.score(plan.batch(piece), false), work);
      runs[0].path = results.path + plan.position(piece);
      runs[0].last_state = state;
      decoder->trace_back(runs, work.trellis);
    }
  });
}

}  // namespace adahmm
