// One module is built from these sources for each instruction set.
#include "bindings/arguments.hpp"

PYBIND11_MODULE(ADAHMM_MODULE, module) {
  using namespace adahmm;
  set_interrupt_poll(WithoutGil::check_signals);
  for (const auto bind : Bindings::all()) bind(module);
  module.def("survey", survey);
  module.def("check_distributions", require_distributions);
  module.def("is_finite", [](const Array& values) { return are_within(values, kInfinity); });
  module.def("has_openmp", has_openmp);
  module.def("usable_threads", usable_threads);
}
