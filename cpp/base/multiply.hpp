// Products and transposes of small blocks that are already in cache.
//
// A general matrix product would first repack both operands, which at these sizes costs a third
// of the time.
#pragma once

#include "base/simd.hpp"

namespace adahmm {

// An operand that is read one number at a time, so any strides will do.
template <class Real>
struct Strided {
  const Real* data;
  Index row_step, depth_step;
};

// The most vectors across one tile. Twelve sums, three operands and a broadcast fill AVX2.
constexpr int kTileVectors = 3;

template <int Rows, int Vectors, class Real, class Sink>
ADAHMM_INLINE void multiply_tile(Strided<Real> left, const Real* right, Index right_step, Index row,
                                 Index column, Index depth, Sink& sink) {
  using V = Vec<Real>;
  constexpr int size = Rows * Vectors;
  // A few long sums would each wait for themselves, so their odd and even terms are added apart.
  constexpr int ways = size <= 4 && requires { Sink::kHasLongSums; } ? 2 : 1;
  V sums[ways * size];
  unroll<ways * size>([&](auto n) ADAHMM_INLINE_LAMBDA { sums[n] = Real(0); });
  const Real* a = left.data + row * left.row_step;
  const Real* b = right + column;
  const auto add_term = [&](int way) ADAHMM_INLINE_LAMBDA {
    V across[Vectors];
    unroll<Vectors>([&](auto v) ADAHMM_INLINE_LAMBDA { across[v] = V::load(b + v * V::size); });
    unroll<Rows>([&](auto r) ADAHMM_INLINE_LAMBDA {
      const V factor = a[r * left.row_step];
      unroll<Vectors>([&](auto v) ADAHMM_INLINE_LAMBDA {
        const int n = way * size + r * Vectors + v;
        sums[n] = multiply_add(factor, across[v], sums[n]);
      });
    });
    a += left.depth_step, b += right_step;
  };
  for (Index k = 0; k < depth / ways; ++k) unroll<ways>(add_term);
  if (depth % ways != 0) add_term(0);
  unroll<size>([&](auto n) ADAHMM_INLINE_LAMBDA {
    if constexpr (ways == 2) sums[n] = sums[n] + sums[size + n];
    sink(row + n / Vectors, column + n % Vectors * V::size, sums[n]);
  });
  if constexpr (requires { sink.after_tile(0); }) sink.after_tile(Rows * Vectors);
}

template <int Rows, int Vectors, class Real, class Sink>
void multiply_strip(Strided<Real> left, const Real* right, Index right_step, Index row, Index rows,
                    Index column, Index depth, Sink sink) {
  for (; row + Rows <= rows; row += Rows) {
    multiply_tile<Rows, Vectors>(left, right, right_step, row, column, depth, sink);
  }
  if constexpr (Rows > 1) {
    constexpr int fewer = Rows > 4 && Vectors > 1 ? 4 : Rows - 1;
    if (row < rows) {
      multiply_strip<fewer, Vectors>(left, right, right_step, row, rows, column, depth, sink);
    }
  }
}

// Calls sink(row, column, vector) with each vector of left (rows x depth) times right (depth x
// columns), and sink.after_tile(vectors), if it has that, every few vectors. The rows of `right`
// must be readable up to a whole number of vectors.
template <class Real, class Sink>
void multiply(Strided<Real> left, const Real* right, Index right_step, Index rows, Index columns,
              Index depth, Sink sink) {
  constexpr Index lanes = Vec<Real>::size;
  for (Index column = 0; column < columns;) {
    const Index vectors = divide_up(columns - column, lanes);
    if (vectors == 1) {
      multiply_strip<8, 1>(left, right, right_step, 0, rows, column, depth, sink);
      column += lanes;
    } else if (vectors == 2 || vectors == 4) {
      multiply_strip<6, 2>(left, right, right_step, 0, rows, column, depth, sink);
      column += 2 * lanes;
    } else {
      multiply_strip<4, kTileVectors>(left, right, right_step, 0, rows, column, depth, sink);
      column += kTileVectors * lanes;
    }
  }
}

template <class Real>
struct StoreTo {
  Real* data;
  Index step;
  ADAHMM_INLINE void operator()(Index row, Index column, Vec<Real> value) const {
    value.store(data + row * step + column);
  }
};

// Sums are kept in double whatever the precision of the product.
struct AddTo {
  static constexpr bool kHasLongSums = true;
  double* data;
  Index step;
  ADAHMM_INLINE void operator()(Index row, Index column, Doubles value) const {
    double* to = data + row * step + column;
    (Doubles::load(to) + value).store(to);
  }
  ADAHMM_INLINE void operator()(Index row, Index column, Vec<float> value) const {
    Eigen::Array<float, Vec<float>::size, 1> lanes;
    value.store(lanes.data());
    Eigen::Map<Eigen::Array<double, Vec<float>::size, 1>>(data + row * step + column) +=
        lanes.cast<double>();
  }
};

// Transposes the square whose rows are square[0], square[1], ...
template <class Real>
ADAHMM_INLINE void flip(Vec<Real>* square) {
  constexpr int lanes = Vec<Real>::size;
  packet::PacketBlock<typename Vec<Real>::Packet, lanes> block;
  unroll<lanes>([&](auto r) ADAHMM_INLINE_LAMBDA { block.packet[r] = square[r].lanes; });
  packet::ptranspose(block);
  unroll<lanes>([&](auto r) ADAHMM_INLINE_LAMBDA { square[r] = block.packet[r]; });
}

// Writes the transpose of the square whose rows are source(0), source(1), ...
template <class Real, class Source>
ADAHMM_INLINE void transpose_square(Source source, Real* to, Index to_step) {
  constexpr int lanes = Vec<Real>::size;
  Vec<Real> square[lanes];
  unroll<lanes>([&](auto r) ADAHMM_INLINE_LAMBDA { square[r] = source(r); });
  flip(square);
  unroll<lanes>([&](auto r) ADAHMM_INLINE_LAMBDA { square[r].store(to + r * to_step); });
}

// to (columns x rows) = from (rows x columns), touching no memory outside either.
template <class Real>
void transpose(const Real* from, Index from_step, Index rows, Index columns, Real* to,
               Index to_step) {
  constexpr Index lanes = Vec<Real>::size;
  if (rows < lanes) {
    for (Index r = 0; r < rows; ++r) {
      for (Index c = 0; c < columns; ++c) to[c * to_step + r] = from[r * from_step + c];
    }
  } else if (columns < lanes) {
    // A square may overhang a row, into the next ones.
    Index r = 0;
    for (; (r + lanes - 1) * from_step + lanes <= (rows - 1) * from_step + columns; r += lanes) {
      Vec<Real> square[lanes];
      unroll<lanes>([&](auto n) ADAHMM_INLINE_LAMBDA {
        square[n] = Vec<Real>::load(from + (r + n) * from_step);
      });
      flip(square);
      unroll<lanes>([&](auto c) ADAHMM_INLINE_LAMBDA {
        if (c < columns) square[c].store(to + c * to_step + r);
      });
    }
    for (Index c = 0; c < columns; ++c) {
      for (Index n = r; n < rows; ++n) to[c * to_step + n] = from[n * from_step + c];
    }
  } else {
    // The last squares overlap their neighbours rather than overhang the edge.
    for (Index down = 0; down < rows; down += lanes) {
      const Index r = std::min(down, rows - lanes);
      for (Index across = 0; across < columns; across += lanes) {
        const Index c = std::min(across, columns - lanes);
        const Real* corner = from + r * from_step + c;
        transpose_square<Real>(
            [&](int n) ADAHMM_INLINE_LAMBDA { return Vec<Real>::load(corner + n * from_step); },
            to + c * to_step + r, to_step);
      }
    }
  }
}

}  // namespace adahmm
