// Gaussians as one matrix product.
//
// A frame, centred and scaled to z, expands to the terms [1, z, z^2] (all pairwise products for
// full covariances). Every log-density is linear in those terms, and so is every statistic. A
// block with missing values gains one term per feature, which is 1 where the value is missing;
// for full covariances, marginals.hpp deals with them instead.
//
// The terms cancel badly for a Gaussian that is narrow and far from the centre. Such a Gaussian
// is "sharp", and is left to differences.hpp.
#pragma once

#include "base/multiply.hpp"
#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "emissions/gaussians.hpp"

namespace adahmm {

// Thrown when float32 cannot hold a frame's terms. The whole call is then repeated in float64.
struct NeedsDouble {};

// What a block of frames holds.
enum class Content : char { plain, outliers, gaps };

class Expansion {
 public:
  Expansion(const Gaussians& gaussians, bool allow_float)
      : model(gaussians),
        terms(1 + model.features +
              (model.is_full ? model.features * (model.features + 1) / 2 : model.features)),
        terms_with_gaps(terms + (model.is_full ? 0 : model.features)),
        centre(model.features),
        scale(model.features),
        is_sharp(model.count()) {
    allow_float &= terms * model.count() > kFewestFloatProducts;
    choose_centre(allow_float);
    std::vector<double> cancelling(model.count());
    for (Index g = 0; g < model.count(); ++g) cancelling[g] = cancellation(g);
    // Differences are taken in double, so a float32 pass with many of them would be the slower.
    const auto sharp_in_float = std::ranges::count_if(
        cancelling, [](double size) { return !(size <= kFloatCancellation); });
    is_float = allow_float && 4 * sharp_in_float <= model.count() && fits_float();
    for (Index g = 0; g < model.count(); ++g) {
      is_sharp[g] = !(cancelling[g] <= (is_float ? kFloatCancellation : kDoubleCancellation));
      sharp_count += is_sharp[g];
    }
  }

  bool is_unused() const { return sharp_count == model.count(); }

  // Gaussians x terms_with_gaps. The rows of sharp Gaussians are zero.
  template <class Real>
  Buffer<Real> coefficients() const {
    if (is_unused()) return {};
    const Index features = model.features;
    Buffer<Real> all(model.count() * terms_with_gaps, Real(0));
    Eigen::VectorXd offset(features), pull(features);
    for (Index g = 0; g < model.count(); ++g) {
      if (is_sharp[g]) continue;
      Real* row = &all[g * terms_with_gaps];
      measure(g, offset, pull);
      row[0] = Real(model.log_peaks[g] - 0.5 * offset.dot(pull));
      for (Index d = 0; d < features; ++d) row[1 + d] = Real(pull[d] / scale[d]);
      each_product([&](Index k, Index d, Index e) {
        const double entry =
            d == e ? 0.5 * model.inverse_variances(g, d) : model.precision(g)(d, e);
        row[k] = Real(-entry / (scale[d] * scale[e]));
      });
      // A missing value is read as z = 0. Its term takes back what that contributed.
      for (Index d = 0; d < terms_with_gaps - terms; ++d) {
        row[terms + d] = Real(model.log_deviations(g, d) + 0.5 * offset[d] * pull[d]);
      }
    }
    return all;
  }

  // The first terms, which `expand` writes. The rest are left to pairs.hpp.
  Index kept_terms(bool has_gaps) const {
    return model.is_full ? 1 + model.features : has_gaps ? terms_with_gaps : terms;
  }

  // Writes `out` (kept_terms x kBlock), whose rows after the first come holding the features.
  template <class Real>
  Content expand(Index frames, Real* out) const {
    using V = Vec<Real>;
    const Index features = model.features, padded = round_up(frames, V::size);
    const bool keeps_squares = !model.is_full;
    std::fill_n(out, padded, Real(1));
    V size = Real(0);
    for (Index d = 0; d < features; ++d) {
      Real* z = out + (1 + d) * kBlock;
      std::fill(z + frames, z + padded, Real(centre[d]));
      const V shift = Real(centre[d]), factor = Real(scale[d]);
      V squares = Real(0);
      for (Index t = 0; t < padded; t += V::size) {
        const V value = (V::load(z + t) - shift) * factor;
        const V square = value * value;
        value.store(z + t);
        if (keeps_squares) square.store(z + features * kBlock + t);
        squares = squares + square;
      }
      size = size + squares;
    }
    if (!(size.sum() < kLargestSquare<Real>) && mark_gaps(out, padded)) return Content::gaps;
    return size.sum() < kOutlierSquare * Real(features * frames) ? Content::plain
                                                                 : Content::outliers;
  }

  // Adds to `moments` what the sums of weighted terms (terms x step) say of Gaussian g.
  void add_moments(const Tally& sums, Index step, Index g, double* moments) const {
    if (is_sharp[g]) return;
    const MomentLayout at = model.moments();
    const auto sum = [&](Index k) { return sums[k * step + g]; };
    const auto offset = [&](Index d) { return model.mean(g)[d] - centre[d]; };
    const auto linear = [&](Index d) { return sum(1 + d) / scale[d]; };
    const auto observed = [&](Index d) {
      if (model.is_full) return sum(0);
      // What is left of a feature that was always missing is rounding noise.
      const double rest = sum(0) - sum(terms + d);
      return std::abs(rest) > (is_float ? 1e-6 : 1e-13) * std::abs(sum(0)) ? rest : 0.0;
    };
    moments[at.count] += sum(0);
    for (Index d = 0; d < model.features; ++d) {
      moments[at.observed + d] += observed(d);
      moments[at.first() + d] += linear(d) - observed(d) * offset(d);
    }
    each_product([&](Index k, Index d, Index e) {
      const double central = sum(k) / (scale[d] * scale[e]) - offset(d) * linear(e) -
                             offset(e) * (linear(d) - observed(d) * offset(d));
      moments[at.second() + (model.is_full ? d * model.features + e : d)] += central;
      if (d != e) moments[at.second() + e * model.features + d] += central;
    });
  }

  // Calls use(k, d, e) for each term k that is the product of features d and e.
  template <class Use>
  void each_product(Use use) const {
    Index k = 1 + model.features;
    for (Index d = 0; d < model.features; ++d) {
      for (Index e = d; e < (model.is_full ? model.features : d + 1); ++e) use(k++, d, e);
    }
  }

  template <class Real>
  static constexpr Real kLargestSquare = Real(std::is_same_v<Real, float> ? 1e14 : 1e200);

  const Gaussians& model;
  const Index terms, terms_with_gaps;
  Eigen::VectorXd centre, scale;
  std::vector<char> is_sharp;
  Index sharp_count = 0;
  bool is_float = false;

 private:
  // A log-density's rounding error is a few epsilons times its cancellation: these keep it under
  // 1e-3 nats in float32 and 1e-10 in float64.
  static constexpr double kFloatCancellation = 1500, kDoubleCancellation = 2e5;
  static constexpr float kOutlierSquare = 300;  // the mean over a block
  // In a smaller model, converting scores and weights costs more than float32 saves.
  static constexpr Index kFewestFloatProducts = 48;
  // Beyond this, differences are faster for a few Gaussians, and take less memory.
  static constexpr Index kMostProducts = 2500;

  // The median mean, so that a Gaussian on an outlier does not make all the others sharp.
  void choose_centre(bool as_float) {
    const Index count = std::min<Index>(model.count(), 15);
    std::pair<double, Index> means[15];
    for (Index d = 0; d < model.features; ++d) {
      for (Index n = 0; n < count; ++n) {
        const Index g = n * model.count() / count;
        means[n] = {model.mean(g)[d], g};
      }
      std::nth_element(means, means + count / 2, means + count);
      const auto [middle, g] = means[count / 2];
      centre[d] = as_float && std::abs(middle) < 1e30 ? static_cast<float>(middle) : middle;
      scale[d] = std::ldexp(1.0, -std::ilogb(model.variance(g, d)) / 2);
    }
  }

  // offset = mean - centre, and pull = precision * offset.
  void measure(Index g, Eigen::VectorXd& offset, Eigen::VectorXd& pull) const {
    offset = Eigen::Map<const Eigen::VectorXd>(model.mean(g), model.features) - centre;
    if (model.is_full) {
      pull.noalias() = model.precision(g).lazyProduct(offset);
    } else {
      pull = model.inverse_variances.row(g).transpose().cwiseProduct(offset);
    }
  }

  // The size, in nats, of the terms that cancel for a frame near the Gaussian's mean.
  double cancellation(Index g) {
    if (model.is_full && terms > kMostProducts) return kInfinity;
    const auto inverse = model.inverse_variances.row(g).transpose().array();
    const Eigen::ArrayXd::ConstMapType unit(scale.data(), model.features);
    if (((inverse > 1e20 * unit.square()) || (inverse < 1e-20 * unit.square())).any()) {
      return kInfinity;
    }
    measure(g, offset_, pull_);
    if (!model.is_full) return offset_.dot(pull_);
    return std::max(
        offset_.dot(pull_),
        (inverse * (offset_.array().square() + model.matrix(g).diagonal().array())).sum());
  }

  bool fits_float() const {
    const double narrowest =
        (model.inverse_variances.colwise().maxCoeff().transpose().array() / scale.array().square())
            .maxCoeff();
    return centre.cwiseAbs().maxCoeff() < 1e30 && scale.maxCoeff() < 1e25 &&
           scale.minCoeff() > 1e-25 && narrowest < 1e20;
  }

  template <class Real>
  bool mark_gaps(Real* out, Index padded) const {
    Index gaps = 0, huge = 0;
    for (Index d = 0; d < model.features; ++d) {
      Real* z = out + (1 + d) * kBlock;
      if (!model.is_full) {
        Real *square = z + model.features * kBlock, *gap = out + (terms + d) * kBlock;
        for (Index t = 0; t < padded; ++t) gap[t] = std::isnan(z[t]) ? Real(1) : Real(0);
        for (Index t = 0; t < padded; ++t) square[t] = std::isnan(z[t]) ? Real(0) : square[t];
      }
      for (Index t = 0; t < padded; ++t) {
        gaps += std::isnan(z[t]);
        z[t] = std::isnan(z[t]) ? Real(0) : z[t];
        huge += z[t] * z[t] >= kLargestSquare<Real>;
      }
    }
    if (huge > 0) throw NeedsDouble{};
    return gaps > 0;
  }

  Eigen::VectorXd offset_, pull_;
};

}  // namespace adahmm
