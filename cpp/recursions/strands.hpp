// Recursions over few states, with a stretch of frames in each lane.
//
// A row of few states leaves most lanes idle, and each step waits for the last. So here a lane is a
// "strand": a whole short run, or a share of one long run. Neighbouring shares have a frame in
// common. All but one of them start from a guess, which `sweep` then mends.
#pragma once

#include "base/multiply.hpp"
#include "recursions/recursion.hpp"

namespace adahmm {

constexpr int kFewStates = 8;

// Calls use(constant) with a number of states up to kFewStates.
template <class Use>
void with_few_states(Index states, Use use) {
  with_fixed_size<kFewStates>(states, [&](auto size) {
    if constexpr (decltype(size)::value > 0) use(size);
  });
}

// One frame of every strand.
template <int Size>
struct Column {
  Doubles values[Size];

  ADAHMM_INLINE Doubles operator[](int s) const { return values[s]; }

  ADAHMM_INLINE Column operator*(const Column& other) const {
    return of([&](int s) ADAHMM_INLINE_LAMBDA { return values[s] * other[s]; });
  }
  ADAHMM_INLINE Column operator*(Doubles factor) const {
    return of([&](int s) ADAHMM_INLINE_LAMBDA { return values[s] * factor; });
  }

  template <class Make>
  static ADAHMM_INLINE Column of(Make make) {
    Column column;
    unroll<Size>([&](int s) ADAHMM_INLINE_LAMBDA { column.values[s] = make(s); });
    return column;
  }
  static Column* reserve(Buffer<double>& buffer, Index count) {
    return reinterpret_cast<Column*>(buffer.reserve(count * Size * kLanes));
  }
  static const Column* in(const Buffer<double>& buffer) {
    return reinterpret_cast<const Column*>(buffer.data());
  }

  template <class Ring>
  ADAHMM_INLINE Doubles total() const {
    Doubles sum = values[0];
    unroll<Size - 1>([&](int s) ADAHMM_INLINE_LAMBDA { sum = Ring::plus(sum, values[s + 1]); });
    return sum;
  }

  // With a matrix in the dense layout.
  template <class Ring>
  ADAHMM_INLINE Column times(const double* matrix) const {
    return of([&](int j) ADAHMM_INLINE_LAMBDA {
      Doubles sum = Ring::times(values[0], matrix[j]);
      unroll<Size - 1>([&](int i) ADAHMM_INLINE_LAMBDA {
        sum = Ring::fold(values[i + 1], matrix[(i + 1) * round_up(Size, kLanes) + j], sum);
      });
      return sum;
    });
  }

  // From a row for each lane, and back with zeros for padding.
  template <class Row>
  static ADAHMM_INLINE Column read(Row row) {
    Doubles square[round_up(Size, kLanes)];
    unroll<round_up(Size, kLanes)>([&](int s) ADAHMM_INLINE_LAMBDA {
      square[s] = Doubles::load(row(s % kLanes) + s / kLanes * kLanes);
    });
    unroll<divide_up(Size, kLanes)>([&](int v) ADAHMM_INLINE_LAMBDA { flip(square + v * kLanes); });
    return of([&](int s) ADAHMM_INLINE_LAMBDA { return square[s]; });
  }
  template <class Row>
  ADAHMM_INLINE void write(Row row) const {
    Doubles square[round_up(Size, kLanes)];
    unroll<round_up(Size, kLanes)>(
        [&](int s) ADAHMM_INLINE_LAMBDA { square[s] = s < Size ? values[s] : Doubles(0.0); });
    unroll<divide_up(Size, kLanes)>([&](int v) ADAHMM_INLINE_LAMBDA { flip(square + v * kLanes); });
    unroll<round_up(Size, kLanes)>([&](int s) ADAHMM_INLINE_LAMBDA {
      square[s].store(row(s % kLanes) + s / kLanes * kLanes);
    });
  }
};

// Adds left[t][i] * right[t][j] over t to sums[i][j], in even tiles that fit in the registers.
template <int Size>
void add_products(const Column<Size>* left, const Column<Size>* right, Index count,
                  Doubles (&sums)[Size][Size]) {
  constexpr int down = divide_up(Size, kRegisters > 16 ? 5 : 3);
  constexpr int across = divide_up(Size, kRegisters > 16 ? 5 : 4);
  unroll<down * across>([&](auto tile) ADAHMM_INLINE_LAMBDA {
    constexpr int row = decltype(tile)::value / across, column = decltype(tile)::value % across;
    constexpr int i = row * Size / down, height = (row + 1) * Size / down - i;
    constexpr int j = column * Size / across, width = (column + 1) * Size / across - j;
    Doubles own[height * width];
    unroll<height * width>(
        [&](int n) ADAHMM_INLINE_LAMBDA { own[n] = sums[i + n / width][j + n % width]; });
    for (Index t = 0; t < count; ++t) {
      unroll<height * width>([&](int n) ADAHMM_INLINE_LAMBDA {
        own[n] = multiply_add(left[t][i + n / width], right[t][j + n % width], own[n]);
      });
    }
    unroll<height * width>(
        [&](int n) ADAHMM_INLINE_LAMBDA { sums[i + n / width][j + n % width] = own[n]; });
  });
}

class Strands {
 public:
  // The choice rests on a run's own length, so its bits never depend on its neighbours.
  static Index together(Index frames) { return frames < kShortestShared ? kLanes : 1; }

  static bool are_shares(Runs runs) { return runs.size() == 1 && together(runs[0].frames) == 1; }

  Strands(Runs runs, Index stride) : is_shared(are_shares(runs)), runs_(runs), stride_(stride) {
    const Index all = runs[0].frames - 1, share = divide_up(all, kLanes);
    double counts[kLanes];
    for (Index k = 0; k < kLanes; ++k) {
      first[k] = is_shared ? k * share : 0;
      moves[k] = is_shared              ? std::min(share, all - first[k])
                 : k < std::ssize(runs) ? runs[k].frames - 1
                                        : 0;
      rows_[k] = run(k).rows + first[k] * stride;
      steps = std::max(steps, moves[k]);
      common_ = std::min(common_, is_shared || k < std::ssize(runs) ? moves[k] : -1);
      counts[k] = static_cast<double>(moves[k]);
    }
    moves_ = Doubles::load(counts);
  }

  // Idle lanes repeat the first run's first frame.
  Run& run(Index lane) const { return runs_[lane < std::ssize(runs_) ? lane : 0]; }
  Index last_lane(Index run) const { return is_shared ? kLanes - 1 : run; }

  // `moving` in the lanes that have a move from their frame t, and `resting` in the others.
  ADAHMM_INLINE Doubles choose(Index t, Doubles moving, Doubles resting) const {
    return choose_below(static_cast<double>(t), moves_, moving, resting);
  }

  // Each strand's frame t, or its last.
  template <int States>
  ADAHMM_INLINE Column<States> read(Index t) const {
    if (t <= common_) return Column<States>::read(row_at<States>(t));
    return Column<States>::read([&](Index k) ADAHMM_INLINE_LAMBDA {
      return rows_[k] + std::min(t, moves[k]) * round_up(States, kLanes);
    });
  }

  // The same for any number of states, as stride x kLanes values.
  void read(Index t, double* to) const {
    for (Index s = 0; s < stride_; s += kLanes) {
      transpose_square<double>(
          [&](Index k) ADAHMM_INLINE_LAMBDA {
            return Doubles::load(rows_[k] + std::min(t, moves[k]) * stride_ + s);
          },
          to + s * kLanes, kLanes);
    }
  }

  // Writes frame t of the strands in which `later` more frames follow it.
  template <int States>
  ADAHMM_INLINE void write(Index t, const Column<States>& column, Index later) const {
    if (t + later <= common_) return column.write(row_at<States>(t));
    double unused[round_up(States, kLanes)];
    column.write([&](Index k) ADAHMM_INLINE_LAMBDA {
      const bool is_wanted = t + later <= moves[k] && (is_shared || k < std::ssize(runs_));
      return is_wanted ? rows_[k] + t * round_up(States, kLanes) : unused;
    });
  }

  // Runs a recursion in every lane: columns[t] = step(t, the column before), from columns[0] with
  // time (Direction 1) or from columns[steps] against it. A strand that has ended keeps its value.
  // The first pass uses `first_step` in place of `step`.
  //
  // Among the shares of one long run, only one lane has begun from its true value. So each round of
  // mending starts every lane again from where its neighbour ended. A recursion depends on the past
  // only through its last column, so once no lane `differs` from what it holds by more than 0, the
  // rest would repeat itself and all is exact. Most chains forget a wrong start within some dozens
  // of frames. One that never does gains an exact lane in each round, so kLanes - 1 are enough.
  template <int Direction, int Size, class FirstStep, class Step, class Differs>
  ADAHMM_INLINE void sweep(Column<Size>* columns, FirstStep first_step, Step step,
                           Differs differs) const {
    const Index begin = Direction > 0 ? 0 : steps, end = steps - begin;
    const auto advance = [&](auto& by, Index t, const Column<Size>& before) ADAHMM_INLINE_LAMBDA {
      const Column<Size> after = by(t, before);
      return Column<Size>::of([&](int s) ADAHMM_INLINE_LAMBDA {
        return choose(t - (Direction > 0), after[s], before[s]);
      });
    };
    // The first pass, from the guesses.
    Column<Size> now = columns[begin];
    for (Index t = begin; t != end;) {
      t += Direction;
      columns[t] = now = advance(first_step, t, now);
    }
    // The rounds of mending.
    for (Index round = 1; is_shared && round < kLanes; ++round) {
      now = Column<Size>::of([&](int s) ADAHMM_INLINE_LAMBDA {
        return hand_over<Direction>(columns[end][s], columns[begin][s]);
      });
      // A chain that needs a second round is slow to forget, and is looked at less often.
      const Index between_checks = round == 1 ? 3 : 63;
      for (Index t = begin;; t += Direction, now = advance(step, t, now)) {
        if (((t - begin) & between_checks) == 0) {
          const auto gaps = Column<Size>::of(
              [&](int s) ADAHMM_INLINE_LAMBDA { return differs(now[s], columns[t][s]); });
          if (gaps.template total<MaxPlus>().largest() <= 0) return;
        }
        columns[t] = now;
        if (t == end) break;
      }
    }
  }

  // A sweep with time. The shares' true starts are noted, and spare a later run all its mending.
  template <int Size, class... Steps>
  ADAHMM_INLINE void sweep_ahead(Column<Size>* columns, Steps... how) const {
    std::vector<double>* notes = runs_[0].notes;
    const bool is_noted = notes != nullptr && !notes->empty();
    for (int s = 0; is_noted && s < Size; ++s)
      columns[0].values[s] = Doubles::load(notes->data() + s * kLanes);
    sweep<1>(columns, how...);
    if (notes == nullptr || is_noted) return;
    notes->resize(Size * kLanes);
    for (int s = 0; s < Size; ++s) columns[0][s].store(notes->data() + s * kLanes);
  }

  // Sets each run's outcome from its strands' gains and their last logarithms, given columns that
  // turn to `zero` where no path is left.
  template <int States>
  void conclude_runs(const Column<States>* columns, double zero, const Column<States>& logs,
                     Doubles gains) const {
    double exits[kLanes][round_up(States, kLanes)];
    logs.write([&](Index k) ADAHMM_INLINE_LAMBDA { return exits[k]; });
    for (Index n = 0; n < std::ssize(runs_); ++n) {
      Run& own = runs_[n];
      std::fill_n(own.exit, stride_, -kInfinity);
      std::copy_n(exits[last_lane(n)], States, own.exit);
      if (*std::max_element(own.exit, own.exit + States) > -kInfinity) {
        own.outcome = conclude(own.exit, stride_, is_shared ? gains.sum() : gains.lane(n));
        continue;
      }
      own.outcome = {-kInfinity, -1};
      for (Index k = n; own.outcome.impossible_at < 0; ++k) {
        for (Index t = moves[k]; t >= 0 && columns[t].template total<MaxPlus>().lane(k) <= zero;
             --t) {
          own.outcome.impossible_at = first[k] + t;
        }
      }
    }
  }

  // `own` in the lanes that hold a run's first frame (or, against time, its last); else `other`.
  template <int Direction>
  Doubles at_entry(Doubles own, Doubles other) const {
    return is_shared ? choose_below(hand_over<Direction>(1.0, 0.0), 0.5, own, other) : own;
  }

  const bool is_shared;
  Index first[kLanes],
      moves[kLanes];  // of each strand: its first frame in its run; its frames, less 1
  Index steps = 0;    // the most moves

 private:
  static constexpr Index kShortestShared = 32 * kLanes;

  template <int States>
  ADAHMM_INLINE auto row_at(Index t) const {
    return [this, t](Index k)
               ADAHMM_INLINE_LAMBDA { return rows_[k] + t * round_up(States, kLanes); };
  }

  // Moves each lane of `ends` to its neighbour. The lane that has none keeps its `own`.
  template <int Direction>
  static Doubles hand_over(Doubles ends, Doubles own) {
    double lanes[kLanes + 2];
    own.store(lanes + 1);
    ends.store(lanes + 1 + Direction);
    return Doubles::load(lanes + 1);
  }

  Runs runs_;
  Index stride_;
  Index common_ = std::numeric_limits<Index>::max();  // the last frame that every lane has
  double* rows_[kLanes];
  Doubles moves_;
};

}  // namespace adahmm
