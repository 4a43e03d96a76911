#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>

// Once the interpreter exits, it ends any daemon thread that asks for its lock by unwinding that,
// which aborts the process at the first destructor. So all that takes the lock goes through here,
// where such a thread is put to sleep instead.
namespace paceline::python {

namespace nb = nanobind;

/// Lets other Python threads run while it lives. The engine's own may need the lock, for the log.
class Unlocked {
 public:
  Unlocked() : thread_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* thread_;
};

/// Holds the lock while it lives, on any thread.
class Locked {
 public:
  Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyGILState_Release(earlier_); }

 private:
  PyGILState_STATE earlier_;
};

template <class Work>
auto without_gil(const Work& work) {
  const Unlocked unlocked;
  return work();
}

nb::object call_with(nb::handle function, const nb::tuple& arguments);

/// Python lets go of the lock now and then while it runs `function`.
template <class... Arguments>
nb::object call(nb::handle function, Arguments&&... arguments) {
  return call_with(function, nb::make_tuple(std::forward<Arguments>(arguments)...));
}

/// An object that can be copied and dropped without the lock.
using Shared = std::shared_ptr<const nb::object>;
Shared share(nb::object object);

}  // namespace paceline::python
