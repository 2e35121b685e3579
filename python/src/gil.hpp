#pragma once

// The GIL, taken and released in a way that survives the interpreter's exit. A daemon thread may
// still be inside a call then.

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <exception>

namespace planeflow::python {

/// Becomes `SystemExit`, which ends a daemon thread without a traceback.
struct InterpreterExits : std::exception {};

/// Whether the interpreter is about to exit, and another thread than this one is doing that.
bool must_end_for_exit();

/// For `atexit`. Ends the calls of all other threads, and returns whether they have ended within
/// `seconds`. If one still runs when the process exits, static destructors are skipped.
bool end_other_threads(double seconds);

/// While Python shuts down, it ends any thread that asks for the GIL by unwinding its stack, and
/// C++ aborts when that reaches a destructor. Such a thread sleeps here until the process ends.
template <class Call>
auto call_or_sleep_at_exit(const Call& call) {
  try {
    return call();
  } catch (...) {
    // It is null only for the unwinding of a thread.
    if (std::current_exception()) throw;
    while (true) pause();
  }
}

/// Releases the GIL while it lives. Throws `InterpreterExits` if `must_end_for_exit()`.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_ = nullptr;
};

/// Holds the GIL while it lives.
class WithGil {
 public:
  WithGil() : state_(call_or_sleep_at_exit(PyGILState_Ensure)) {}
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

}  // namespace planeflow::python
