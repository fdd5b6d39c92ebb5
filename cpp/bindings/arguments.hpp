// Python objects, checked and viewed as the kernels' own types. Nothing here copies frames.
#pragma once

#include <pybind11/numpy.h>

#include "base/sequences.hpp"
#include "bindings/interpreter.hpp"
#include "bindings/structs.hpp"
#include "emissions/gaussians.hpp"

namespace adahmm {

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

// The frame counts and width of a list of arrays that the kernels can read in place, else None.
py::object survey(const py::list& arrays);

// Python's `Sequences`. An array may hold several sequences.
struct SequencesArgument : Struct {
  ADAHMM_FIELD(py::list, arrays);
  ADAHMM_FIELD(py::object, lengths);
  ADAHMM_FIELD(py::object, numbers);
  ADAHMM_FIELD(std::string, name);
  ADAHMM_FIELD(bool, allows_float32);

  Sequences view() const;
};

// Python's `Gaussians`.
struct GaussiansArgument : Struct {
  ADAHMM_FIELD(Array, weights);
  ADAHMM_FIELD(Array, means);
  ADAHMM_FIELD(Array, covariances);
  ADAHMM_FIELD(std::string, covariance_type);
  MixtureParameters view = checked();

  MixtureParameters checked() const;
};

// A constant of this type, in any file of bindings, adds that file's functions to the module.
struct Bindings {
  using Bind = void (*)(py::module_&);
  explicit Bindings(Bind bind) { all().push_back(bind); }
  static std::vector<Bind>& all() {
    static std::vector<Bind> binds;
    return binds;
  }
};

}  // namespace adahmm

template <>
struct pybind11::detail::type_caster<adahmm::Threads> {
  PYBIND11_TYPE_CASTER(adahmm::Threads, const_name("Threads"));
  bool load(handle source, bool) {
    value = {.count = std::clamp(adahmm::read_field<int, "limit">(source), 1, 1024),
             .is_default = adahmm::read_field<bool, "is_default">(source)};
    return true;
  }
};
