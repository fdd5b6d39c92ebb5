// Names shared by every kernel.
//
// Indices:
//   t  frame         d  feature          k  term of an expanded frame
//   s  state         m  mixture part     g  Gaussian, s * parts + m
//   i  source state  j  target state
//
// "Rows" hold a frame each, `stride` doubles apart: the recursions run their lanes over states.
// "Columns" hold a frame each, in blocks of kBlock: the emissions run their lanes over frames.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace adahmm {

using Index = std::int64_t;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLog2 = 0.6931471805599453;
constexpr Index kBlock = 96;

constexpr Index divide_up(Index count, Index unit) { return (count + unit - 1) / unit; }
constexpr Index round_up(Index count, Index unit) { return divide_up(count, unit) * unit; }

// Reaches Python as a ValueError.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  message.precision(12);
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

// Uninitialised storage on cache-line boundaries. Growing it discards what it held.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Index size, T value) { std::fill_n(reserve(size), size, value); }

  T* reserve(Index size) {
    if (size > capacity_) {
      capacity_ = 0;
      items_.reset();
      items_.reset(static_cast<T*>(::operator new(size * sizeof(T), kAlignment)));
      capacity_ = size;
    }
    return data();
  }
  T* data() { return items_.get(); }
  const T* data() const { return items_.get(); }
  T& operator[](Index at) { return data()[at]; }
  const T& operator[](Index at) const { return data()[at]; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Release {
    void operator()(T* items) const { ::operator delete(items, kAlignment); }
  };
  std::unique_ptr<T, Release> items_;
  Index capacity_ = 0;
};

}  // namespace adahmm
