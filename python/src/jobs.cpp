// Pipelines and their jobs. Whatever takes a pipeline's lock runs without the GIL, since a stage
// may be waiting for that.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <chrono>
#include <cstdint>

#include <planeflow/generate.hpp>
#include <planeflow/tune.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

using Address = std::uintptr_t;
using Arguments = std::span<const AnyItems>;

CUstream_st* stream_at(Address address) {
  return reinterpret_cast<CUstream_st*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Lets one thread cancel the jobs that another waits for.
struct Cancellation {
  std::atomic<bool> is_requested = false;
};

/// Waits without the GIL, and lets Python's signal handlers run. If one raises, or the interpreter
/// exits, the job is cancelled, and has ended before the exception leaves.
Report wait_for_job_or_signal(Job job, const Cancellation* cancellation = nullptr) {
  try {
    while (!job.wait_for(std::chrono::milliseconds(50))) {
      if (must_end_for_exit()) throw InterpreterExits();
      if (cancellation != nullptr && cancellation->is_requested) job.cancel();
      const WithGil gil;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
  } catch (const std::exception&) {
    job.cancel();
    throw;
  }
  return job.wait();
}

/// A job that is known to be quick runs on this thread, which saves waking another. One with a
/// cancellation runs ahead of its caller, and waits for no stream but `after`.
auto make_planes(Pipeline& pipeline, const Plan& plan, const AnyBinding& signals,
                 const AnyBinding& planes, Address after, bool is_quick,
                 const Cancellation* cancellation) {
  const JobOptions options{.after = stream_at(after),
                           .follows_default_stream = after == 0 && cancellation == nullptr};
  std::vector<Warning> found;
  Report report = is_quick ? generate(pipeline, options, plan, signals, planes, &found)
                           : wait_for_job_or_signal(
                                 generate_async(pipeline, options, plan, signals, planes, &found),
                                 cancellation);
  std::vector<std::pair<std::string, std::optional<std::size_t>>> warnings;
  for (const Warning& warning : found) warnings.emplace_back(warning.message, warning.signal);
  return std::pair(std::move(report), std::move(warnings));
}

/// `stage` returns whether it has succeeded. It keeps its exception to itself, since the engine
/// could destroy that under its lock, where nobody may wait for the GIL.
void call_stage(nb::handle stage, std::size_t count, Arguments items, CUstream_st* stream,
                std::optional<int> gpu) {
  std::vector<Address> addresses;
  for (const AnyItems& each : items) addresses.push_back(reinterpret_cast<Address>(each.data()));
  if (must_end_for_exit()) throw InterpreterExits();
  const WithGil gil;
  // Never released, so that the thread keeps its `threading.local`s, such as CuPy's FFT plans.
  [[maybe_unused]] thread_local const PyGILState_STATE kept = PyGILState_Ensure();
  const auto call = [&] { return stage(count, addresses, reinterpret_cast<Address>(stream), gpu); };
  if (call_or_sleep_at_exit(call).is(Py_True)) return;
  throw Error(Error::Kind::cancelled, "the function has raised an exception");
}

Report run_stage(Pipeline& pipeline, nb::handle stage, const std::vector<AnyBinding>& bindings,
                 bool on_gpu, Address after, std::optional<std::size_t> max_items) {
  const JobOptions options{.name = "map", .max_items = max_items, .after = stream_at(after)};
  const auto cuda = [stage](const CudaChunk& chunk, Arguments items) {
    call_stage(stage, chunk.count, items, chunk.stream, chunk.device);
  };
  const auto host = [stage](const HostChunk& chunk, Arguments items) {
    call_stage(stage, chunk.count, items, nullptr, std::nullopt);
  };
  return wait_for_job_or_signal(on_gpu ? pipeline.submit(options, cuda, bindings)
                                       : pipeline.submit(options, host, bindings));
}

Config tune_job(const Config& config, nb::handle job, double seconds) {
  const auto call = [job](Pipeline& pipeline) {
    const WithGil gil;
    try {
      const nb::object own = nb::cast(&pipeline, nb::rv_policy::reference);
      call_or_sleep_at_exit([&] { job(own); });
    } catch (const nb::python_error& error) {
      // The tuner passes over a config that does not fit.
      if (!error.matches(PyExc_MemoryError)) throw;
      throw Error(Error::Kind::out_of_memory, nb::str(error.value()).c_str());
    }
  };
  return tune(config, call, std::chrono::duration<double>(seconds));
}

}  // namespace

void add_jobs(nb::module_& core) {
  nb::class_<Config>(core, "Config")
      .def(nb::init<>())
      .def_static("load", [](const std::filesystem::path& path) { return Config::load(path); })
      .def_static("keys",
                  [] {
                    std::vector<std::string_view> keys;
                    for (const Setting& setting : Config::settings()) keys.push_back(setting.key);
                    return keys;
                  })
      .def("save", [](const Config& self, const std::filesystem::path& path) { self.save(path); })
      .def("set",
           [](Config& self, std::string_view key, std::string_view text) { self.set(key, text); })
      .def("get", &Config::get);

  nb::class_<Report>(core, "Report")
      .def_ro("wall_seconds", &Report::wall_seconds)
      .def("text", &Report::text)
      .def("json", &Report::json);

  nb::class_<Cancellation>(core, "Cancellation")
      .def(nb::init<>())
      .def("request", [](Cancellation& self) { self.is_requested = true; });

  nb::class_<Pipeline>(core, "Pipeline")
      .def(nb::init<const Config&>(), ReleaseGil())
      .def("config", [](const Pipeline& self) { return self.config(); })
      .def(
          "has_gpu", [](const Pipeline& self) { return self.backend() == Backend::cuda; },
          ReleaseGil())
      .def("generate", make_planes, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), ReleaseGil())
      .def("run", run_stage, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           ReleaseGil());
  core.def("tune", tune_job, ReleaseGil());
}

}  // namespace planeflow::python
