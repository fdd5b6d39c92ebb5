// Python objects, checked and viewed as the kernels' own types. Nothing here copies frames.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/sequences.hpp"
#include "bindings/interpreter.hpp"
#include "emissions/gaussians.hpp"

namespace adahmm {

namespace py = pybind11;

template <class T>
using ArrayOf = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Array = ArrayOf<double>;
using Singles = ArrayOf<float>;
using Indices = ArrayOf<Index>;
using Writable = py::array_t<double, py::array::c_style>;  // the caller must pass just this type
using Shape = std::vector<py::ssize_t>;

inline Shape shape_of(const py::array& array) {
  return {array.shape(), array.shape() + array.ndim()};
}

void require_shape(const py::array& array, std::span<const py::ssize_t> shape, const char* name);
inline void require_shape(const py::array& array, std::initializer_list<py::ssize_t> shape,
                          const char* name) {
  require_shape(array, std::span(shape.begin(), shape.size()), name);
}

// Whether all values are below `limit` in size. NaN is not.
inline bool are_within(const Array& values, double limit) {
  const auto is_within = [=](double value) { return std::abs(value) < limit; };
  return std::count_if(values.data(), values.data() + values.size(), is_within) == values.size();
}

// Refuses any index that is negative, or not below `count`.
inline void require_below(const Indices& indices, Index count, const char* name) {
  const auto is_outside = [=](Index index) { return (index < 0) | (index >= count); };
  if (std::count_if(indices.data(), indices.data() + indices.size(), is_outside) > 0) {
    refuse(name, " are out of range");
  }
}

inline Eigen::Map<const Matrix> view_matrix(const Array& array, const char* name) {
  if (array.ndim() != 2 || array.size() == 0) refuse(name, " must be a matrix that is not empty");
  return {array.data(), array.shape(0), array.shape(1)};
}

// Refuses row `number` of an array unless it holds probabilities that add up to 1.
void require_distribution(const double* row, Index size, const char* name, Index number);

// Refuses an array whose last axis does not hold probabilities that add up to 1.
void require_distributions(const Array& array, const char* name);

// The count, and whether it is a default.
using ThreadArgument = std::pair<int, bool>;
inline Threads view_threads(ThreadArgument threads) {
  return {std::clamp(threads.first, 1, 1024), threads.second};
}

// The frame counts and width of a list of arrays that the kernels can read in place, else None.
py::object survey(const py::list& arrays);

// (arrays, lengths, numbers or None, name, allows float32). An array may hold several sequences.
Sequences view_sequences(const py::tuple& data);

// (weights, means, covariances, covariance type)
struct MixtureArguments {
  explicit MixtureArguments(const py::tuple& emission);
  Array weights, means, covariances;
  MixtureParameters view;
};

void bind_inference(py::module_& module);
void bind_emissions(py::module_& module);
void bind_estimation(py::module_& module);
void bind_starts(py::module_& module);
void bind_search(py::module_& module);
void bind_events(py::module_& module);
void bind_event_scores(py::module_& module);

}  // namespace adahmm
