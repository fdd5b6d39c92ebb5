// The arguments that every frame model's kernel takes: some frames, and the units of their
// features.
#pragma once

#include "bindings/arguments.hpp"
#include "frame_models/windows.hpp"

namespace adahmm {

inline bool is_within(const Indices& values, Index end) {
  return std::all_of(values.data(), values.data() + values.size(),
                     [end](Index value) { return value >= 0 && value < end; });
}

// Python's `Standardiser`, with a limit for each feature.
struct ScalingArgument : Struct {
  ADAHMM_FIELD(Array, centre);
  ADAHMM_FIELD(Array, scale);
  ADAHMM_FIELD(Array, limit);

  Index width() const {
    require_shape(scale, {centre.size()}, "scale");
    require_shape(limit, {centre.size()}, "limits");
    return centre.size();
  }
};

struct StretchArgument : Struct {
  ADAHMM_FIELD(py::array, recording);
  ADAHMM_FIELD(Indices, frames);
  ADAHMM_FIELD(std::optional<Array>, offset);
};

// It refers to its argument, which must outlive it.
struct CheckedStretches {
  CheckedStretches(const std::vector<StretchArgument>& given, Index width) : no_offset(width, 0) {
    for (const StretchArgument& stretch : given) {
      const py::array& recording = stretch.recording;
      const bool is_float32 = py::isinstance<py::array_t<float, py::array::c_style>>(recording);
      if (!is_float32 && !py::isinstance<py::array_t<double, py::array::c_style>>(recording)) {
        refuse("a recording must be a contiguous array of floats");
      }
      require_shape(recording, {recording.ndim() ? recording.shape(0) : 0, width}, "a recording");
      if (stretch.offset) require_shape(*stretch.offset, {width}, "offset");
      const Index *first = stretch.frames.data(), *last = first + stretch.frames.size();
      if (!is_within(stretch.frames, recording.shape(0)) ||
          std::adjacent_find(first, last, std::greater_equal()) != last) {
        refuse("frames must ascend, and lie within their recording");
      }
      views.push_back({recording.data(), is_float32, recording.shape(0), width, first, last - first,
                       stretch.offset ? stretch.offset->data() : no_offset.data()});
      rows += last - first;
    }
  }
  CheckedStretches(const CheckedStretches&) = delete;

  const std::vector<double> no_offset;
  std::vector<Stretch> views;
  Index rows = 0;  // the wanted frames of all
};

}  // namespace adahmm
