#include "gil.h"

#include <unistd.h>

namespace paceline::python {
namespace {

/// Python is C, so all that can come out of `enter` is the unwinding of its thread.
template <class Enter>
auto sleeping_if_ended(const Enter& enter) {
  try {
    return enter();
  } catch (...) {
    while (true) pause();
  }
}

}  // namespace

Unlocked::~Unlocked() {
  sleeping_if_ended([&] { PyEval_RestoreThread(thread_); });
}

Locked::Locked() : earlier_(sleeping_if_ended(PyGILState_Ensure)) {}

nb::object call_with(nb::handle function, const nb::tuple& arguments) {
  PyObject* result =
      sleeping_if_ended([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

Shared share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* dropped) {
            const Locked locked;
            delete dropped;
          }};
}

}  // namespace paceline::python
