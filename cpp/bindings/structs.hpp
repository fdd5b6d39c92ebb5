// Arguments that are Python objects with named attributes, such as dataclasses and named tuples.
//
// Derive from `Struct` and declare each attribute with ADAHMM_FIELD. A binding can then take the
// struct as an argument. No type is registered with pybind11, so the modules of all instruction
// sets can be loaded side by side.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>

namespace adahmm {

namespace py = pybind11;

template <std::size_t Size>
struct FieldName {
  constexpr FieldName(const char (&given)[Size]) { std::copy_n(given, Size, text); }
  char text[Size];
};

template <class T, FieldName Name>
T read_field(py::handle source) {
  // Made once, since making a string takes longer than looking it up.
  static const py::handle name = PyUnicode_InternFromString(Name.text);
  const py::object value = py::getattr(source, name);
  return value.cast<T>();
}

struct Struct {
  using IsStruct = void;
  py::object source;
};

#define ADAHMM_FIELD(Type, name) Type name = read_field<Type, #name>(source)

}  // namespace adahmm

template <class T>
class pybind11::detail::type_caster<T, typename T::IsStruct> {
 public:
  static constexpr auto name = const_name("object");
  template <class Wanted>
  using cast_op_type = movable_cast_op_type<Wanted>;

  bool load(handle source, bool) {
    value_.emplace(T{{reinterpret_borrow<object>(source)}});
    return true;
  }
  operator T&() { return *value_; }
  operator T&&() && { return std::move(*value_); }

 private:
  std::optional<T> value_;
};
