// The two layouts that the recursions read a chain in.
#pragma once

#include "recursions/chain.hpp"

namespace adahmm {

// Sparse layout. Each vector of target states has a panel of the sources that lead into it.
struct Panels {
  std::vector<Index> ends;     // of each panel's entries
  std::vector<Index> sources;  // one per entry
  Buffer<double> logs;         // one vector per entry
  Buffer<Index> slots;         // of each of those weights, or -1

  Panels(const Chain& chain, bool reversed) : ends(chain.stride() / kLanes) {
    // Edges come in order of source, so a panel needs a new entry whenever its source changes.
    std::vector<Index> latest;
    const auto place = [&](auto store) {
      latest.assign(ends.size(), -1);
      chain.each_edge(reversed, [&](const Edge& edge) {
        const Index panel = edge.target / kLanes;
        ends[panel] += std::exchange(latest[panel], edge.source) != edge.source;
        store(ends[panel] - 1, edge);
      });
    };
    place([](Index, const Edge&) {});
    Index entries = 0;
    for (Index& end : ends) entries += std::exchange(end, entries);
    sources.resize(entries);
    logs = Buffer<double>(entries * kLanes, -kInfinity);
    slots = Buffer<Index>(entries * kLanes, -1);
    place([&](Index entry, const Edge& edge) {
      sources[entry] = edge.source;
      logs[entry * kLanes + edge.target % kLanes] = edge.log;
      slots[entry * kLanes + edge.target % kLanes] = edge.slot;
    });
  }

  // Calls use(place among the weights, slot) for each edge.
  template <class Use>
  void each_slot(Use use) const {
    for (Index at = 0; at < entries() * kLanes; ++at) {
      if (slots[at] >= 0) use(at, slots[at]);
    }
  }

  // What `logs` would be with the weights in column t of `moves`.
  const double* logs_at(const Matrix& moves, Index t, Buffer<double>& spare) const {
    double* to = spare.reserve(entries() * kLanes);
    for (Index at = 0; at < entries() * kLanes; ++at) {
      to[at] = slots[at] < 0 ? -kInfinity : moves(slots[at], t);
    }
    return to;
  }

  Index entries() const { return std::ssize(sources); }
};

// Dense layout: states x stride, with `absent` where there is no transition.
template <class Convert>
Buffer<double> dense_matrix(const Chain& chain, bool reversed, double absent, Convert convert) {
  const Index stride = chain.stride();
  Buffer<double> matrix(chain.states * stride, absent);
  chain.each_edge(reversed,
                  [&](const Edge& edge) { matrix[edge.source * stride + edge.target] = edge.log; });
  for (Index at = 0; at < chain.states * stride; at += kLanes) {
    convert(Doubles::load(&matrix[at])).store(&matrix[at]);
  }
  return matrix;
}

// In each lane, a < b ? then : otherwise.
ADAHMM_INLINE Doubles choose_below(Doubles a, Doubles b, Doubles then, Doubles otherwise) {
#ifdef EIGEN_VECTORIZE_AVX512  // Eigen would turn the mask into a vector and back.
  const __mmask8 is_below = _mm512_cmp_pd_mask(a.lanes, b.lanes, _CMP_LT_OQ);
  return _mm512_mask_blend_pd(is_below, otherwise.lanes, then.lanes);
#else
  return packet::pselect(packet::pcmp_lt(a.lanes, b.lanes), then.lanes, otherwise.lanes);
#endif
}

// The first place at which a + b is largest, in rows of whole vectors.
ADAHMM_INLINE Index largest_sum(const double* a, const double* b, Index count) {
  constexpr double kPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7};
  static_assert(kLanes <= std::ssize(kPlaces));
  Doubles top = -kInfinity, place = Doubles::load(kPlaces), best = place;
  for (Index s = 0; s < count; s += kLanes, place = place + double{kLanes}) {
    const Doubles sum = Doubles::load(a + s) + Doubles::load(b + s);
    best = choose_below(top, sum, place, best);
    top = max(top, sum);
  }
  return static_cast<Index>(-choose_below(top, top.largest(), -kInfinity, 0.0 - best).largest());
}

struct SumProduct {
  static ADAHMM_INLINE Doubles times(Doubles a, Doubles b) { return a * b; }
  static ADAHMM_INLINE Doubles plus(Doubles a, Doubles b) { return a + b; }
  static ADAHMM_INLINE Doubles fold(Doubles a, Doubles b, Doubles sum) {
    return multiply_add(a, b, sum);
  }
};

struct MaxPlus {
  static ADAHMM_INLINE Doubles times(Doubles a, Doubles b) { return a + b; }
  static ADAHMM_INLINE Doubles plus(Doubles a, Doubles b) { return max(a, b); }
  static ADAHMM_INLINE Doubles fold(Doubles a, Doubles b, Doubles sum) { return max(a + b, sum); }
};

// `Vectors` vectors of the product, from column j. Few vectors leave the processor waiting on one
// chain of sums, so even and odd sources are then summed apart.
template <class Ring, int Vectors, class Sink>
ADAHMM_INLINE void dense_strip(const double* from, const double* matrix, Index states, Index j,
                               Index direction, Sink& sink) {
  constexpr int chains = Vectors <= 6 ? 2 : 1;
  const Index stride = round_up(states, kLanes), first = direction > 0 ? 0 : states - 1;
  from += first, matrix += first * stride + j;
  Doubles sums[chains][Vectors] = {};
  const auto take = [&](auto chain, Index n, auto is_first) ADAHMM_INLINE_LAMBDA {
    const Index i = n * direction;
    const Doubles source = from[i];
    unroll<Vectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
      const Doubles weights = Doubles::load(matrix + i * stride + v * kLanes);
      if constexpr (is_first) {
        sums[chain][v] = Ring::times(source, weights);
      } else {
        sums[chain][v] = Ring::fold(source, weights, sums[chain][v]);
      }
    });
  };
  const bool is_paired = chains == 2 && states > 1;
  take(0, 0, std::true_type{});
  Index i = 1;
  if (is_paired) {
    take(chains - 1, i++, std::true_type{});
    for (; i + 1 < states; i += 2) {
      take(0, i, std::false_type{});
      take(chains - 1, i + 1, std::false_type{});
    }
  }
  for (; i < states; ++i) take(0, i, std::false_type{});
  unroll<Vectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
    sink(j + v * kLanes, is_paired ? Ring::plus(sums[0][v], sums[chains - 1][v]) : sums[0][v]);
  });
}

// Calls sink(j, vector) with each vector of from * matrix. Odd steps read the matrix from its end,
// so that one too large for the cache starts with the part that is still there.
template <class Ring, class Sink>
ADAHMM_INLINE void dense_step(Index t, const double* from, const double* matrix, Index states,
                              Sink sink) {
  constexpr int kWidest = 8;
  const Index vectors = divide_up(states, kLanes), strips = divide_up(vectors, kWidest);
  const auto strip = [&](Index first, Index size, Index direction) ADAHMM_INLINE_LAMBDA {
    unroll<kWidest>([&](auto n) ADAHMM_INLINE_LAMBDA {
      constexpr int fixed = decltype(n)::value + 1;
      if (size == fixed)
        dense_strip<Ring, fixed>(from, matrix, states, first * kLanes, direction, sink);
    });
  };
  if (strips == 1) return strip(0, vectors, 1);
  const Index width = divide_up(vectors, strips);
  for (Index n = 0; n < strips; ++n) {
    const Index first = (t % 2 == 0 ? n : strips - 1 - n) * width;
    strip(first, std::min(width, vectors - first), t % 2 == 0 ? 1 : -1);
  }
}

}  // namespace adahmm
