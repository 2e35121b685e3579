// The module's entry, and which of Python's exceptions each `Error` becomes.

#include <exception>

#include <planeflow/chain.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

PyObject* exception_for(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::invalid_argument:
    case Error::Kind::invalid_config:
    case Error::Kind::invalid_data:
      return PyExc_ValueError;
    case Error::Kind::io:
      return PyExc_OSError;
    case Error::Kind::out_of_memory:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

/// With each parameter in backquotes as Python spells it.
nb::object message_of(std::string_view text) {
  return nb::module_::import_("planeflow._spelling").attr("with_keywords")(lenient(text));
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const SignalError& error) {
    const nb::object type = nb::module_::import_("planeflow._errors").attr("SignalError");
    PyErr_SetObject(type.ptr(), type(error.signal(), message_of(error.problem())).ptr());
  } catch (const Error& error) {
    PyErr_SetObject(exception_for(error.kind()), message_of(error.what()).ptr());
  } catch (const InterpreterExits&) {
    PyErr_SetNone(PyExc_SystemExit);
  }
}

}  // namespace
}  // namespace planeflow::python

// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param): nanobind's
NB_MODULE(_core, core) {
  using namespace planeflow::python;
  // A forked child and a daemon thread rightly leave objects behind.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  core.attr("version") = PLANEFLOW_VERSION;
  core.attr("has_cuda") = PLANEFLOW_HAS_CUDA != 0;
  core.def("end_other_threads", end_other_threads);
  add_bindings(core);
  add_chains(core);
  add_plans(core);
  add_files(core);
  add_jobs(core);
  add_runs(core);
  add_streams(core);
}
