// An HMM in which every class of event is the same row of stages.
//
// A stage can stay, advance to the next, or end the event. With a class in each lane, a frame costs
// stages x classes plus classes squared. A "group" is one vector of classes.
#pragma once

#include "base/simd.hpp"

namespace adahmm {

constexpr Index kPhases = 3;  // an event's beginning, middle and end

// The lanes of an array of vectors, as one row of numbers.
inline double* lanes_of(Doubles* vectors) { return reinterpret_cast<double*>(vectors); }
inline const double* lanes_of(const Doubles* vectors) {
  return reinterpret_cast<const double*>(vectors);
}

// A sum of products in two alternating halves, so that no term waits for the one before.
class ProductSum {
 public:
  ADAHMM_INLINE void add(Doubles a, Doubles b) {
    older_ = std::exchange(newer_, multiply_add(a, b, older_));
  }
  ADAHMM_INLINE Doubles total() const { return older_ + newer_; }

 private:
  Doubles older_ = 0.0, newer_ = 0.0;
};

struct StageChain {
  // Probabilities, each stages x classes.
  struct Tables {
    const double *entry, *stay, *advance, *exit;
  };

  StageChain(std::vector<Index> stage_phases, Index n_classes, Tables tables,
             const double* given_successions)
      : phases(std::move(stage_phases)),
        classes(n_classes),
        stages(std::ssize(phases)),
        groups(divide_up(classes, kLanes)),
        size(groups * stages),
        entry(grouped(tables.entry, stages, classes, 1)),
        stay(grouped(tables.stay, stages, classes, 1)),
        advance(grouped(tables.advance, stages, classes, 1)),
        exit(grouped(tables.exit, stages, classes, 1)),
        successions(grouped(given_successions, classes, classes, 1)),
        predecessions(grouped(given_successions, classes, 1, classes)) {}

  // Where class k of a row is among the lanes of a table of groups x rows vectors.
  static Index place(Index row, Index k, Index rows) {
    return (k / kLanes * rows + row) * kLanes + k % kLanes;
  }
  Index state(Index stage, Index k) const { return place(stage, k, stages); }

  // Groups x rows vectors, with zeros beyond the last class.
  Buffer<Doubles> grouped(const double* table, Index rows, Index row_step, Index class_step) const {
    Buffer<Doubles> result(groups * rows, 0.0);
    for (Index row = 0; row < rows; ++row) {
      for (Index k = 0; k < classes; ++k) {
        lanes_of(result.data())[place(row, k, rows)] = table[row * row_step + k * class_step];
      }
    }
    return result;
  }

  // One group of the product of `weights` and `successions` or `predecessions`.
  ADAHMM_INLINE Doubles mix(const Doubles* weights, const Buffer<Doubles>& table,
                            Index group) const {
    ProductSum sum;
    for (Index j = 0; j < classes; ++j) sum.add(table[group * classes + j], lanes_of(weights)[j]);
    return sum.total();
  }

  std::vector<Index> phases;
  Index classes, stages, groups, size;
  Buffer<Doubles> entry, stay, advance, exit, successions, predecessions;
};

// Beta: the likelihood of the frames from one on, up to a factor.
struct BackwardMessage {
  Doubles* future;     // for each state, this frame included; then a spare vector
  Doubles* entered;    // for each class, if an event of it starts at this frame
  Doubles* ended;      // for each class, if an event of it ended at the frame before
  Doubles* emissions;  // of this frame alone, phase * classes + class; then the two below
  double *boundary, *scale;
};

}  // namespace adahmm
