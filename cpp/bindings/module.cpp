// One module per instruction set is built from these sources. Only functions are bound, so the
// modules share no registered types and can be loaded side by side.
#include "bindings/arguments.hpp"

PYBIND11_MODULE(ADAHMM_MODULE, module) {
  using namespace adahmm;
  set_interrupt_poll(WithoutGil::check_signals);
  bind_inference(module);
  bind_emissions(module);
  bind_estimation(module);
  bind_starts(module);
  bind_search(module);
  bind_events(module);
  bind_event_scores(module);
  module.def("survey", survey);
  module.def("check_distributions", require_distributions);
  module.def("is_finite", [](const Array& values) { return are_within(values, kInfinity); });
  module.def("has_openmp", has_openmp);
  module.def("usable_threads",
             [](ThreadArgument threads) { return usable_threads(view_threads(threads)); });
}
