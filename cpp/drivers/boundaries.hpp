// The state weights at the cuts of long sequences, so that pieces can then run in any order.
//
// Most chains forget. If a short window before a cut leads to the same weights from every possible
// starting state, it does so from any mixture of them, and those weights are the true ones. Where
// that proof fails, the weights are carried across from the last cut that is known.
#pragma once

#include <optional>

#include "drivers/pieces.hpp"
#include "drivers/workspace.hpp"

namespace adahmm {

class Boundaries {
 public:
  // With `reversed`, time runs back: `recursion` is the reversed chain's, and a piece is entered at
  // its last frame. `start` is the entry of a whole sequence.
  Boundaries(const Plan& plan, const Recursion& recursion, bool reversed, std::vector<double> start)
      : plan_(plan),
        recursion_(recursion),
        reversed_(reversed),
        start_(std::move(start)),
        entries_(plan.cut_pieces * recursion.stride),
        is_proved_(plan.cut_pieces),
        outcomes_(plan.cut_pieces),
        notes_(plan.cut_pieces) {}

  // Log weights at the piece's first frame, before that frame's emission.
  const double* entry(Index piece) const {
    return opens(piece) ? start_.data() : &entries_[piece * recursion_.stride];
  }

  // The piece's outcome, if carrying had to run it.
  std::optional<Outcome> outcome(Index piece) const {
    return piece < plan_.cut_pieces ? outcomes_[piece] : std::nullopt;
  }

  // What carrying noted of the piece, or null.
  std::vector<double>* notes(Index piece) { return outcome(piece) ? &notes_[piece] : nullptr; }

  // Works out the entries of one or both directions.
  static void find(std::vector<Boundaries*> directions, PerThread<Workspace>& workspaces,
                   Threads threads) {
    const Plan& plan = directions[0]->plan_;
    const Index pieces = plan.cut_pieces, tasks = pieces * std::ssize(directions);
    for (auto stage : {&Boundaries::prove, &Boundaries::carry_from}) {
      parallel_for(tasks, plan.cycles(), threads, [&](Index task, int thread) {
        (directions[task / pieces]->*stage)(task % pieces, workspaces[thread]);
      });
    }
  }

 private:
  enum class Forgets { yes, not_yet, never };

  // In nats. Errors at successive cuts can at worst add up.
  static constexpr double kTolerance = 1e-11;

  bool opens(Index piece) const { return reversed_ ? plan_.is_last(piece) : plan_.is_first(piece); }
  bool closes(Index piece) const {
    return reversed_ ? plan_.is_first(piece) : plan_.is_last(piece);
  }
  Index step() const { return reversed_ ? -1 : 1; }

  double* score(Span span, Workspace& work) const {
    double* rows = work.score({&span, 1}, false);
    work.load_moves(span, reversed_);
    const Index stride = work.stride;
    for (Index a = 0, b = span.frames() - 1; reversed_ && a < b; ++a, --b) {
      std::swap_ranges(rows + a * stride, rows + (a + 1) * stride, rows + b * stride);
    }
    return rows;
  }

  void prove(Index piece, Workspace& work) {
    is_proved_[piece] = opens(piece);
    if (opens(piece)) return;
    const Span before = plan_.pieces[piece - step()];
    // A proof runs its window once per state or lane. It must not cost more than carrying would.
    const Index runs = round_up(recursion_.states, recursion_.together(1));
    for (Index frames = 8; frames * runs <= before.frames(); frames *= 3) {
      const Index begin = reversed_ ? before.begin : before.end - frames;
      const Forgets verdict =
          forgets({before.sequence, begin, begin + frames}, &entries_[piece * work.stride], work);
      is_proved_[piece] = verdict == Forgets::yes;
      if (verdict != Forgets::not_yet) return;
    }
  }

  Forgets forgets(Span window, double* agreed, Workspace& work) const {
    const Index stride = work.stride, size = window.frames() * stride;
    const Index states = recursion_.states, together = recursion_.together(1);
    const double* scores = score(window, work);
    Buffer<double> copies;
    double* rows = copies.reserve(together * size);
    std::vector<double> only(stride, -kInfinity);
    const auto is_close = [](double a, double b) { return a == b || std::abs(a - b) < kTolerance; };
    const auto reach_alike = [](double a, double b) {
      return (a > -kInfinity) == (b > -kInfinity);
    };
    bool is_reachable = false;
    for (Index first = 0; first < states; first += together) {
      for (Index s = first; s < std::min(first + together, states); ++s) {
        double* own = rows + (s - first) * size;
        std::copy_n(scores, size, own);
        only[s] = 0;
        work.queue(own, window.frames(), only.data(), true);
        only[s] = -kInfinity;
      }
      for (const Run& run : work.run(recursion_)) {
        if (!run.is_possible()) continue;
        if (!std::exchange(is_reachable, true)) std::copy_n(run.exit, stride, agreed);
        if (std::equal(agreed, agreed + stride, run.exit, is_close)) continue;
        // Starts that cannot reach the same states by now, as in an ordered chain, hardly ever
        // will.
        const bool is_hopeless = window.frames() > 4 * states &&
                                 !std::equal(agreed, agreed + stride, run.exit, reach_alike);
        return is_hopeless ? Forgets::never : Forgets::not_yet;
      }
    }
    return is_reachable ? Forgets::yes : Forgets::not_yet;
  }

  void carry_from(Index piece, Workspace& work) {
    if (!is_proved_[piece]) return;
    for (; !closes(piece) && !is_proved_[piece + step()]; piece += step()) {
      check_interrupt();
      const Span span = plan_.pieces[piece];
      work.queue(score(span, work), span.frames(), entry(piece), true, &notes_[piece]);
      const Run& run = work.run(recursion_)[0];
      outcomes_[piece] = run.outcome;
      std::copy_n(run.exit, work.stride, &entries_[(piece + step()) * work.stride]);
    }
  }

  const Plan& plan_;
  const Recursion& recursion_;
  bool reversed_;
  std::vector<double> start_, entries_;
  std::vector<char> is_proved_;
  std::vector<std::optional<Outcome>> outcomes_;
  std::vector<std::vector<double>> notes_;
};

}  // namespace adahmm
