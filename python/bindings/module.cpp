#include "bindings.h"

namespace paceline::python {
namespace {

/// Messages quote files and their names, which need not be UTF-8.
nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

/// It is looked up at each use, since an object that C++ kept would outlive the interpreter.
nb::object from_messages(const char* name) {
  return nb::module_::import_("paceline._messages").attr(name);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetObject(from_messages("InputError").ptr(), text_of(error.what()).ptr());
  } catch (const RunError& error) {
    PyErr_SetObject(from_messages("RunError").ptr(), text_of(error.what()).ptr());
  }
}

void write_log(std::string_view line, bool is_warning) {
  const Locked locked;
  call(from_messages("write_log"), text_of(line), is_warning);
}

Compute compute_of(std::optional<int> threads, bool cuda, std::optional<int> workers, int stages,
                   bool simulate, std::optional<double> timeout) {
  Compute compute{threads, cuda ? Device::kCuda : Device::kCpu, {workers, stages, simulate}};
  if (timeout) compute.workers.timeout_seconds = *timeout;
  return compute;
}

void bind(nb::module_& module) {
  using namespace nb::literals;
  const nb::call_guard<Unlocked> unlocked;
  // A model that is still alive at the exit is no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  set_log_sink(write_log);
  nb::class_<Compute>(module, "Compute")
      .def(nb::new_(&compute_of), "threads"_a.none(), "cuda"_a, "workers"_a.none(), "stages"_a,
           "simulate"_a, "timeout"_a.none());
  bind_arrays(module);
  bind_model(module);
  bind_train(module);
  module.def("version", version);
  module.def("fetch", fetch, unlocked);
  module.def("import_recipe", import_recipe, unlocked);
  module.def("is_launched", is_launched);
  module.def("failed_together", failed_together, unlocked);
  module.def("worker_rank", worker_rank);
  module.def("join_workers", [] { return join_workers(); }, unlocked);
  module.def("leave_workers", leave_workers, unlocked);
  module.def("abort_workers", abort_workers, unlocked);
}

}  // namespace
}  // namespace paceline::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  paceline::python::bind(module);
}
