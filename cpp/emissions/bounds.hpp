// Upper bounds on the scores of diagonal mixtures, from a product in float32.
//
// A state's score is at most its best Gaussian's plus log(parts). The product's rounding error is
// at most a small share of the sum of its terms' sizes, and the coefficients are raised by that.
#pragma once

#include "base/columns.hpp"
#include "base/exponential.hpp"
#include "emissions/emissions.hpp"
#include "emissions/expansion.hpp"

namespace adahmm {

// What every thread shares.
class BoundTables {
 public:
  // In a smaller model, the few exact scores would cost what the bounds save.
  static bool suit(const Gaussians& model) {
    return !model.is_full && model.count() * model.features >= 10'000;
  }

  explicit BoundTables(const Gaussians& gaussians)
      : model(gaussians),
        expansion(model, false),
        width(round_up(model.features, kLanes)),
        coefficients(expansion.coefficients<float>()),
        shapes(2 * width * model.count(), 0.0) {
    for (Index g = 0; g < model.count() && expansion.sharp_count == 0; ++g) {
      add_margin(&coefficients[g * expansion.terms_with_gaps]);
      std::copy_n(model.mean(g), model.features, &shapes[2 * g * width]);
      std::copy_n(&model.inverse_variances(g, 0), model.features, &shapes[(2 * g + 1) * width]);
      places.push_back(g / model.parts * kBlock);
    }
  }

  const Gaussians& model;
  const Expansion expansion;
  const Index width;
  Buffer<float> coefficients;
  Buffer<double> shapes;      // each Gaussian's mean and inverse variances, padded to `width`
  std::vector<Index> places;  // of each Gaussian's state, in states x kBlock

 private:
  // A linear term is covered by the other two, since 2 |b z| <= b^2 / |a| + |a| z^2.
  void add_margin(float* row) const {
    const double share =
        2.0 * static_cast<double>(expansion.terms + 4) * std::numeric_limits<float>::epsilon();
    if (std::isinf(row[0])) return;  // a weight of zero
    double size = 1 + std::abs(row[0]);
    for (Index d = 0; d < model.features; ++d) {
      const double linear = row[1 + d];
      float& square = row[1 + model.features + d];
      size -= linear * linear / square;
      square = static_cast<float>(square * (1 - share));
    }
    row[0] = static_cast<float>(row[0] + share * size);
  }
};

class MixtureBounder : public Bounder {
  using Floats = Vec<float>;

 public:
  MixtureBounder(const BoundTables& tables, const Columns& columns)
      : tables_(tables),
        model_(tables.model),
        columns_(columns),
        prefetcher_(columns.data),
        terms_(tables.expansion.terms_with_gaps * kBlock, 0.0),
        frames_(kBlock * tables.width, 0.0),
        by_state_(round_up(model_.states, kLanes) * kBlock, -kInfinity),
        parts_(round_up(model_.parts, kLanes), -kInfinity) {}

  bool bound(Span block, double* rows, Index stride) override {
    if (!load(block)) return false;
    const Expansion& expansion = tables_.expansion;
    float* rounded = rounded_.reserve(expansion.terms * kBlock);
    std::transform(terms_.data(), terms_.data() + expansion.terms * kBlock, rounded,
                   [](double term) { return static_cast<float>(term); });
    const Index size = model_.states * kBlock;
    float* best = best_.reserve(size);
    std::fill_n(best, size, -std::numeric_limits<float>::infinity());
    const auto keep_best = [best, places = tables_.places.data()](Index g, Index t, Floats score) {
      max(Floats::load(best + places[g] + t), score).store(best + places[g] + t);
    };
    prefetcher_.follow({&block, 1});
    multiply<float>({tables_.coefficients.data(), expansion.terms_with_gaps, 1}, rounded, kBlock,
                    model_.count(), block.frames(), expansion.terms,
                    prefetcher_.during(model_.count() * kBlock / Floats::size, keep_best));
    std::transform(best, best + size, by_state_.data(),
                   [most = std::log(model_.parts)](float score) { return score + most; });
    transpose(by_state_.data(), kBlock, stride, block.frames(), rows, stride);
    return true;
  }

  double score(Index t, Index state) override {
    const Index width = tables_.width, first = state * model_.parts;
    const double *frame = &frames_[t * width], *mean = &tables_.shapes[2 * first * width];
    double top = -kInfinity;
    for (Index m = 0; m < model_.parts; ++m, mean += 2 * width) {
      Doubles squares = 0.0;
      for (Index d = 0; d < width; d += kLanes) {
        const Doubles difference = Doubles::load(frame + d) - Doubles::load(mean + d);
        squares = multiply_add(difference * Doubles::load(mean + width + d), difference, squares);
      }
      parts_[m] = model_.log_peaks[first + m] - 0.5 * squares.sum();
      top = std::max(top, parts_[m]);
    }
    Doubles total = 0.0;
    for (Index m = 0; m < model_.parts; m += kLanes) {
      total = total + exp(Doubles::load(&parts_[m]) - top);
    }
    return top + std::log(total.sum());
  }

 private:
  // Gaps and outliers are left to the scorer, as are the errors that it would report.
  bool load(Span block) {
    if (tables_.expansion.sharp_count > 0) return false;
    columns_.read_block({&block, 1}, &terms_[kBlock], spare_);
    transpose(&terms_[kBlock], kBlock, model_.features, block.frames(), frames_.data(),
              tables_.width);
    try {
      return tables_.expansion.expand(block.frames(), terms_.data()) == Content::plain;
    } catch (const NeedsDouble&) {
      return false;
    }
  }

  const BoundTables& tables_;
  const Gaussians& model_;
  const Columns& columns_;
  Prefetcher prefetcher_;
  Buffer<double> terms_, frames_, by_state_, parts_, spare_;
  Buffer<float> rounded_, best_;
};

}  // namespace adahmm
