#include "emissions/mixtures.hpp"

#include <optional>

#include "emissions/differences.hpp"
#include "emissions/mixing.hpp"
#include "emissions/pairs.hpp"

namespace adahmm {

template <class Real>
class MixtureEmissions::Worker : public Scorer {
  using V = Vec<Real>;
  using Row = Eigen::Array<Real, 1, kBlock>;
  static constexpr Index kGroup = kTileVectors * V::size;  // Gaussians accumulated at a time

 public:
  explicit Worker(const MixtureEmissions& emissions)
      : owner_(emissions),
        model_(emissions.model_),
        expansion_(emissions.expansion_),
        prefetcher_(emissions.data),
        by_state_(round_up(model_.states, kLanes) * kBlock, -kInfinity) {
    if (!expansion_.is_unused() && owner_.columns_.is_whole() && owner_.sparse_.may_pay())
      sparse_.emplace(owner_.sparse_);
    if (!expansion_.is_unused()) terms_.reserve(expansion_.kept_terms(true) * kBlock);
  }

  void score(Spans spans, double* rows, Index stride, bool keep) override {
    const Index blocks = divide_up(count_frames(spans), kBlock), step = kept_step(keep);
    is_resident_ = blocks == 1;
    Real* parts = parts_.reserve(step * (blocks - 1) + block_size());
    if constexpr (std::is_same_v<Real, double>) {
      if (model_.parts == 1) parts = by_state_.data();  // there is nothing to mix
    }
    contents_.clear();
    for (blocks_.start(spans); (frames_ = blocks_.next()) > 0; parts += step) {
      check_interrupt();
      load();
      if (keep) contents_.push_back(content_);
      score_gaussians(parts);
      for (Index s = 0; s < model_.states; ++s) mix(s, parts);
      transpose(by_state_.data(), kBlock, stride, frames_, rows, stride);
      rows += frames_ * stride;
    }
  }

  void accumulate(Spans spans, const double* rows, Index stride, Sums& sums) override {
    const bool is_simple = model_.parts == 1 && !model_.is_full && expansion_.sharp_count == 0;
    if (is_simple && !sparse_ && stride % kLanes == 0) return add_rows(spans, rows, stride, sums);
    const Real* parts = parts_.data();
    auto content = contents_.begin();
    for (blocks_.start(spans); (frames_ = blocks_.next()) > 0; parts += kept_step(true)) {
      check_interrupt();
      weigh_states(rows, stride, parts);
      rows += frames_ * stride;
      // An outlier's square can make up for the smallest weight.
      if (*content++ == Content::plain && add_sparsely(parts, sums)) continue;
      if (!is_resident_) load();
      if (uses_terms()) add_terms(parts, sums);
      const Index size = model_.moments().size();
      each_direct([&](Index g) {
        Differences::Row weights;
        for (Index t = 0; t < kBlock; t += V::size) {
          const V weight = t < frames_ ? responsibility(parts, g, g / model_.parts, t) : V(Real(0));
          weight.store(&row_[t]);
        }
        weights = row_.template cast<double>();
        differences_->accumulate(g, weights, sums.direct.reach(model_.count() * size) + g * size);
      });
    }
  }

 private:
  // A block holds a row per Gaussian, then a row of those rows' totals per state.
  Index block_size() const { return (model_.count() + model_.states) * kBlock; }
  Index kept_step(bool keep) const { return keep && model_.parts > 1 ? block_size() : 0; }
  bool has_gaps() const { return content_ == Content::gaps; }
  Index depth() const { return expansion_.kept_terms(has_gaps()); }
  Pairs<Real> pairs() const { return {expansion_, &terms_[kBlock], frames_}; }
  bool has_full_gaps() const { return model_.is_full && has_gaps(); }
  bool uses_terms() const {
    return has_full_gaps() ? GapTables::suit(expansion_) : !expansion_.is_unused();
  }

  template <class Use>
  void each_direct(Use use) {
    if (uses_terms() && expansion_.sharp_count == 0) return;
    for (Index g = 0; g < model_.count(); ++g) {
      if (uses_terms() && !expansion_.is_sharp[g]) continue;
      check_interrupt();
      use(g);
    }
  }

  void load() {
    const Columns& data = owner_.columns_;
    if (!expansion_.is_unused()) {
      data.read_block(blocks_.block(), &terms_[kBlock], rows_);
      try {
        content_ = expansion_.expand(frames_, terms_.data());
        if (has_full_gaps() && uses_terms()) {
          if (!gaps_) gaps_.emplace(owner_.gap_tables());
          gaps_->load(data.rows(blocks_.block(), rows_), frames_);
        }
      } catch (const NeedsDouble&) {
        if constexpr (std::is_same_v<Real, float>) throw;
        refuse_huge();
      }
    }
    if (uses_terms() && expansion_.sharp_count == 0) return;
    if (!differences_) differences_.emplace(model_);
    if (!differences_->load(data.rows(blocks_.block(), exact_rows_), frames_)) refuse_huge();
  }

  void refuse_huge() const {
    const auto is_usable = [&](double value, Index d) {
      const double z = (value - expansion_.centre[d]) * expansion_.scale[d];
      return !(z * z >= Expansion::kLargestSquare<double> ||
               std::abs(value) >= Differences::kLargest);
    };
    owner_.columns_.require(blocks_.block(), is_usable, kMustBeFinite);
  }

  void score_gaussians(Real* parts) {
    if (uses_terms()) {
      const Real* coefficients = std::get<Buffer<Real>>(owner_.coefficients_).data();
      prefetcher_.follow(blocks_.block());
      multiply<Real>(
          {coefficients, expansion_.terms_with_gaps, 1}, terms_.data(), kBlock, model_.count(),
          frames_, depth(),
          prefetcher_.during(model_.count() * kBlock / V::size, StoreTo<Real>{parts, kBlock}));
      if (model_.is_full) pairs().add_scores(coefficients, parts);
      if (has_full_gaps()) gaps_->correct_scores(parts);
    }
    each_direct([&](Index g) {
      Eigen::Map<Row>(parts + g * kBlock) = differences_->score(g).template cast<Real>();
    });
  }

  // Log-sum-exp over one state's Gaussians. Leaves their relative likelihoods in `parts`.
  void mix(Index s, Real* parts) {
    const Index count = model_.parts;
    Real* first = parts + s * count * kBlock;
    const Real* logs = first;
    if (count > 1) {
      log_sum_exp(first, count, frames_, parts + (model_.count() + s) * kBlock, row_.data());
      logs = row_.data();
    }
    if (static_cast<const void*>(parts) != by_state_.data())
      std::copy_n(logs, round_up(frames_, V::size), &by_state_[s * kBlock]);
  }

  // Where each state has one diagonal Gaussian, the rows are the responsibilities as they stand.
  void add_rows(Spans spans, const double* rows, Index stride, Sums& sums) {
    const Index step = owner_.sum_step_;
    for (blocks_.start(spans); (frames_ = blocks_.next()) > 0; rows += frames_ * stride) {
      check_interrupt();
      if (!is_resident_) load();
      const Real* weights;
      if constexpr (std::is_same_v<Real, double>) {
        weights = rows;
      } else {
        // A vector may overhang a row, into sums that nobody reads.
        Real* rounded = group_.reserve(kBlock * stride + V::size);
        std::fill_n(std::transform(rows, rows + frames_ * stride, rounded,
                                   [](double weight) { return Real(weight); }),
                    V::size, Real(0));
        weights = rounded;
      }
      multiply<Real>({terms_.data(), kBlock, 1}, weights, stride, depth(), step, frames_,
                     AddTo{sums.emissions.reach(depth() * step), step});
    }
  }

  // Each state's weight at each frame, divided by its Gaussians' total.
  void weigh_states(const double* rows, Index stride, const Real* parts) {
    double* columns = columns_.reserve(stride * kBlock);
    Real* weights = state_weights_.reserve(model_.states * kBlock);
    transpose(rows, stride, frames_, stride, columns, kBlock);
    const Index padded = round_up(frames_, V::size);
    for (Index s = 0; s < model_.states; ++s, columns += kBlock, weights += kBlock) {
      for (Index t = 0; t < frames_; ++t) weights[t] = Real(columns[t]);
      std::fill(weights + frames_, weights + padded, Real(0));
      const Real* total = parts + (model_.count() + s) * kBlock;
      for (Index t = 0; model_.parts > 1 && t < padded; t += V::size) {
        (V::load(weights + t) / V::load(total + t)).store(weights + t);
      }
    }
  }

  ADAHMM_INLINE V responsibility(const Real* parts, Index g, Index s, Index t) const {
    const V weight = V::load(&state_weights_[s * kBlock + t]);
    return model_.parts > 1 ? weight * V::load(parts + g * kBlock + t) : weight;
  }

  bool add_sparsely(const Real* parts, Sums& sums) {
    return sparse_ && sparse_->add(owner_.data, blocks_.block(), state_weights_.data(),
                                   model_.parts > 1 ? parts : nullptr, sums);
  }

  // sums (terms x Gaussians) += terms (terms x frames) * responsibilities (frames x Gaussians)
  void add_terms(const Real* parts, Sums& sums) {
    const Index count = model_.count(), step = owner_.sum_step_;
    double* totals = sums.emissions.reach(std::max(depth(), expansion_.terms) * step);
    Real* group = group_.reserve(kBlock * kGroup);
    for (Index first = 0, width; first < step; first += width) {
      width = step - first == 4 * V::size ? 2 * V::size : std::min(kGroup, step - first);
      for (Index column = 0; column < width; column += V::size) {
        // Lanes past the last Gaussian repeat it, into sums that nobody reads.
        Index gaussians[V::size], states[V::size];
        for (Index n = 0; n < V::size; ++n) {
          gaussians[n] = std::min(first + column + n, count - 1);
          states[n] = gaussians[n] / model_.parts;
        }
        for (Index t = 0; t < frames_; t += V::size) {
          transpose_square<Real>(
              [&](int n) ADAHMM_INLINE_LAMBDA {
                return responsibility(parts, gaussians[n], states[n], t);
              },
              group + t * kGroup + column, kGroup);
        }
      }
      multiply<Real>({terms_.data(), kBlock, 1}, group, kGroup, depth(), width, frames_,
                     AddTo{totals + first, step});
      for (Index n = 0; model_.is_full && n < width; n += V::size) {
        pairs().add_sums(group + n, kGroup, totals + first + n, step);
      }
    }
    if (!has_full_gaps()) return;
    Real* weights = group_.reserve(count * kBlock);
    for (Index g = 0; g < count; ++g) {
      const Index s = g / model_.parts;
      for (Index t = 0; t < frames_; t += V::size)
        responsibility(parts, g, s, t).store(weights + g * kBlock + t);
    }
    gaps_->correct_sums(weights, totals, step);
  }

  const MixtureEmissions& owner_;
  const Gaussians& model_;
  const Expansion& expansion_;
  BlockCutter blocks_;
  Index frames_ = 0;
  Prefetcher prefetcher_;
  Content content_ = Content::plain;
  std::vector<Content> contents_;  // of the blocks last scored
  bool is_resident_ = false;       // the one block last scored is still loaded
  Buffer<double> by_state_, columns_, exact_rows_;
  Buffer<Real> rows_, terms_, parts_, state_weights_, group_;
  Row row_;
  std::optional<Differences> differences_;
  std::optional<Gaps> gaps_;
  std::optional<SparseMoments<Real>> sparse_;
};

MixtureEmissions::MixtureEmissions(const Columns& columns, const MixtureParameters& parameters,
                                   Threads threads, bool allow_float)
    : Emissions(columns.data, parameters.states),
      columns_(columns),
      model_(parameters, threads),
      expansion_(model_, allow_float),
      sparse_(model_),
      sum_step_(round_up(model_.count(), expansion_.is_float ? Vec<float>::size : kLanes)) {
  if (expansion_.is_float) {
    std::get<Buffer<float>>(coefficients_) = expansion_.coefficients<float>();
  } else {
    std::get<Buffer<double>>(coefficients_) = expansion_.coefficients<double>();
  }
}

std::unique_ptr<Scorer> MixtureEmissions::scorer() const {
  if (expansion_.is_float) return std::make_unique<Worker<float>>(*this);
  return std::make_unique<Worker<double>>(*this);
}

std::unique_ptr<Bounder> MixtureEmissions::bounder() const {
  const std::lock_guard<std::mutex> guard(tables_lock_);
  if (!bound_tables_) bound_tables_.emplace(model_);
  return std::make_unique<MixtureBounder>(*bound_tables_, columns_);
}

const GapTables& MixtureEmissions::gap_tables() const {
  const std::lock_guard<std::mutex> guard(tables_lock_);
  if (!gap_tables_) gap_tables_.emplace(expansion_);
  return *gap_tables_;
}

double MixtureEmissions::cycles() const {
  const Index operations = (model_.count() + 8) * (expansion_.terms + 20);
  return static_cast<double>(operations) / (expansion_.is_float ? 16 : 8);
}

Index MixtureEmissions::kept_bytes() const {
  return model_.parts > 1 ? (model_.count() + states) * (expansion_.is_float ? 4 : 8) : 0;
}

Matrix MixtureEmissions::statistics(const Sums& sums) const {
  Matrix all(model_.count(), model_.moments().size());
  for (Index at = 0; at < all.size(); ++at) all.data()[at] = sums.direct[at];
  for (Index g = 0; g < model_.count(); ++g) {
    expansion_.add_moments(sums.emissions, sum_step_, g, &all(g, 0));
    sparse_.add_moments(sums.sparse, g, &all(g, 0));
  }
  return all;
}

}  // namespace adahmm
