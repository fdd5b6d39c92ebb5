#include "bindings/arguments.hpp"

#include <optional>

#include "recursions/chain.hpp"

namespace adahmm {
namespace {

std::string describe(const Shape& shape) { return py::str(py::tuple(py::cast(shape))); }

// The element type of an array that can be read in place.
std::optional<Element> element_of(const py::array& array) {
  constexpr int needed = int{py::array::c_style} | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  if ((array.flags() & needed) != needed || array.ndim() < 1 || array.ndim() > 2) return {};
  const py::dtype type = array.dtype();
  if (type.byteorder() != '=') return {};
  if (type.kind() == 'f' && type.itemsize() == 4) return Element::float32;
  if (type.kind() == 'f' && type.itemsize() == 8) return Element::float64;
  if (type.kind() == 'i' && type.itemsize() == 8) return Element::int64;
  return {};
}

Index width_of(const py::array& array) { return array.ndim() == 2 ? array.shape(1) : 1; }

}  // namespace

void require_distribution(const double* row, Index size, const char* name, Index number) {
  double total = 0;
  for (Index n = 0; n < size; ++n) {
    if (!(row[n] >= 0)) refuse(name, " must hold probabilities, but row ", number, " has ", row[n]);
    total += row[n];
  }
  if (!(std::abs(total - 1) < kSumTolerance)) {
    refuse(name, " must add up to 1, but row ", number, " adds up to ", total);
  }
}

void require_shape(const py::array& array, std::span<const py::ssize_t> shape, const char* name) {
  if (!std::ranges::equal(std::span(array.shape(), array.ndim()), shape)) {
    refuse(name, " must have the shape ", describe({shape.begin(), shape.end()}), ", not ",
           describe(shape_of(array)));
  }
}

void require_distributions(const Array& array, const char* name) {
  if (array.ndim() == 0 || array.size() == 0) refuse(name, " must hold at least one probability");
  const Index size = array.shape(array.ndim() - 1);
  for (Index row = 0; row < array.size() / size; ++row) {
    require_distribution(array.data() + row * size, size, name, row);
  }
}

py::object survey(const py::list& arrays) {
  Indices lengths(static_cast<py::ssize_t>(arrays.size()));
  Index* length = lengths.mutable_data();
  std::optional<std::tuple<Element, Index, Index>> kind;
  for (const py::handle item : arrays) {
    // Subclasses, such as masked arrays, may mean more than their memory holds.
    if (Py_TYPE(item.ptr()) != py::detail::npy_api::get().PyArray_Type_) return py::none();
    const auto array = py::reinterpret_borrow<py::array>(item);
    const auto element = element_of(array);
    if (!element || array.size() == 0) return py::none();
    const std::tuple<Element, Index, Index> own{*element, width_of(array), array.ndim()};
    if (kind.value_or(own) != own) return py::none();
    kind = own;
    *length++ = array.shape(0);
  }
  return lengths;
}

Sequences SequencesArgument::view() const {
  using Exact = py::array_t<Index, py::array::c_style>;
  if (!py::isinstance<Exact>(lengths) || !(numbers.is_none() || py::isinstance<Exact>(numbers))) {
    refuse("lengths and numbers must be int64 arrays");
  }
  const Exact sizes(lengths);
  Sequences view;
  view.name = name;
  view.allows_float = allows_float32;
  if (!numbers.is_none()) {
    const Exact given(numbers);
    require_shape(given, {sizes.size()}, "numbers");
    view.numbers = given.data();
  }
  view.starts.reserve(sizes.size());
  view.offsets.reserve(sizes.size() + 1);
  for (const py::handle item : arrays) {
    if (!py::isinstance<py::array>(item)) refuse(view.name, " must hold arrays");
    const auto array = py::reinterpret_borrow<py::array>(item);
    const auto element = element_of(array);
    if (view.size() == 0 && element) view.element = *element, view.width = width_of(array);
    if (element != view.element || width_of(array) != view.width || view.width == 0) {
      refuse(view.name, " must hold contiguous arrays of one type and width");
    }
    const Index row_bytes = view.width * (view.element == Element::float32 ? 4 : 8);
    for (Index row = 0, rows = array.shape(0); row < rows;) {
      const Index length = view.size() < sizes.size() ? sizes.data()[view.size()] : 0;
      if (length <= 0 || length > rows - row) refuse("lengths do not match ", view.name);
      view.starts.push_back(static_cast<const char*>(array.data()) + row * row_bytes);
      view.offsets.push_back(view.frames() + length);
      row += length;
    }
  }
  if (view.size() != sizes.size() || view.size() == 0) refuse("lengths do not match ", view.name);
  return view;
}

MixtureParameters GaussiansArgument::checked() const {
  if (means.ndim() != 3 || means.size() == 0) {
    refuse("means must have the shape (states, mixture parts, features), not ",
           describe(shape_of(means)));
  }
  const py::ssize_t states = means.shape(0), parts = means.shape(1), features = means.shape(2);
  const std::string& type = covariance_type;
  // Covariances have the axes [first, end) of these.
  const py::ssize_t axes[] = {states, parts, features, features};
  constexpr std::tuple<std::string_view, Form, int, int> forms[] = {
      {"diag", Form::diagonal, 0, 3},
      {"spherical", Form::spherical, 0, 2},
      {"full", Form::full, 0, 4},
      {"tied", Form::tied, 2, 4}};
  const auto found =
      std::ranges::find_if(forms, [&](auto& one) { return type == std::get<0>(one); });
  if (found == std::end(forms)) refuse("unknown covariance_type '", type, "'");
  const auto [name, form, first, end] = *found;
  require_shape(covariances, std::span(axes + first, axes + end), "covariances");
  require_shape(weights, {states, parts}, "weights");
  require_distributions(weights, "weights");
  return {states, parts, features, form, weights.data(), means.data(), covariances.data()};
}

}  // namespace adahmm
