// The binding that turns windows of sound into band powers.
#include "signals/spectrum.hpp"

#include <bit>

#include "bindings/arguments.hpp"

namespace adahmm {
namespace {

// Windows x bands, as the mean over the rows of `sound`, which is channels x samples.
Singles band_powers(const Singles& sound, const Indices& starts, const Singles& taper,
                    const Singles& filters, Threads threads) {
  if (sound.ndim() != 2 || filters.ndim() != 2) refuse("sound and filters must be matrices");
  const Index channels = sound.shape(0), length = sound.shape(1), windows = starts.size();
  const Index bands = filters.shape(0), size = 2 * (filters.shape(1) - 1);
  if (size < std::max<Index>(4, taper.size()) || !std::has_single_bit(std::uint64_t(size))) {
    refuse("filters must be for an FFT whose size is a power of two, and holds the taper");
  }
  require_below(starts, length - taper.size() + 1, "starts");
  Singles powers(Shape{windows, bands});
  float* out = powers.mutable_data();
  {
    const WithoutGil released;
    const BandPowers analyser({taper.data(), std::size_t(taper.size())}, size, filters.data(),
                              bands);
    std::vector<Buffer<float>> scratch(threads.count);
    const auto analyse = [&](Index task, int thread) {
      const Index first = task * BandPowers::kWindows;
      const Index count = std::min(BandPowers::kWindows, windows - first);
      std::fill_n(out + first * bands, count * bands, 0.0f);
      for (Index c = 0; c < channels; ++c) {
        analyser.add(sound.data() + c * length, starts.data() + first, count, 1 / float(channels),
                     out + first * bands, scratch[thread]);
      }
    };
    parallel_for(divide_up(windows, BandPowers::kWindows), double(windows * channels * size),
                 threads, analyse);
  }
  return powers;
}

const Bindings kSpectrumBindings([](py::module_& module) {
  module.def("band_powers", band_powers);
});

}  // namespace
}  // namespace adahmm
