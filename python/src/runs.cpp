// From files to files, and from a timeline to its planes.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <planeflow/datasets.hpp>
#include <planeflow/timeline.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

using datasets::Outputs;
using datasets::Summary;

/// The run calls these on the thread that has called it, and never from the engine. An exception
/// from one of them, or from a signal handler, ends the run as any failure does.
datasets::RunOptions options_of(const Config& config, nb::handle progress, nb::handle warn) {
  return {.config = config,
          .progress =
              [progress](double share) {
                if (must_end_for_exit()) throw InterpreterExits();
                const WithGil gil;
                if (PyErr_CheckSignals() != 0) throw nb::python_error();
                progress(share);
                return true;
              },
          .warn =
              [warn](const std::string& warning) {
                const WithGil gil;
                warn(lenient(warning));
              },
          .spell =
              [](const std::string& message) {
                const WithGil gil;
                const nb::object spelling = nb::module_::import_("planeflow._spelling");
                return nb::cast<std::string>(spelling.attr("with_keywords")(lenient(message)));
              }};
}

/// Calls the methods of one of _url_store.py's `UrlStore`s, on any thread. It holds no reference.
class PythonStore final : public datasets::ObjectStore {
 public:
  explicit PythonStore(nb::handle store) : store_(store) {}

  [[nodiscard]] std::optional<std::string> read(const std::string& key) const override {
    return with_gil([&]() -> std::optional<std::string> {
      const nb::object found = store_.attr("read")(key);
      if (found.is_none()) return std::nullopt;
      const auto bytes = nb::cast<nb::bytes>(found);
      return std::string(bytes.c_str(), bytes.size());
    });
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    return with_gil(
        [&] { return nb::cast<std::vector<std::string>>(store_.attr("names")(folder)); });
  }
  void write(const std::string& key, std::string_view bytes, bool replaces) const override {
    with_gil([&] { store_.attr("write")(key, nb::bytes(bytes.data(), bytes.size()), replaces); });
  }
  void remove(const std::string& key) const override {
    with_gil([&] { store_.attr("remove")(key); });
  }

 private:
  /// No exception of Python's may reach the engine.
  template <class Call>
  static std::invoke_result_t<Call> with_gil(const Call& call) {
    if (must_end_for_exit()) throw InterpreterExits();
    const WithGil gil;
    try {
      return call_or_sleep_at_exit(call);
    } catch (const nb::python_error& error) {
      // Python raises it again once the call has returned.
      if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
      throw Error(Error::Kind::io, nb::str(error.value()).c_str());
    }
  }

  nb::handle store_;
};

template <auto call>
auto with_options(const Chain& chain, const datasets::Inputs& inputs, const Outputs& outputs,
                  const Config& config, nb::handle progress, nb::handle warn) {
  const WithoutGil working;
  return call(chain, inputs, outputs, options_of(config, progress, warn));
}

void add_outputs(nb::module_& core) {
  nb::class_<PythonStore>(core, "ObjectStore").def(nb::init<nb::handle>(), nb::keep_alive<1, 2>());
  nb::class_<Outputs>(core, "Outputs")
      .def(nb::init<>())
      .def(
          "set_objects", [](Outputs& self, const PythonStore& store) { self.objects = &store; },
          nb::keep_alive<1, 2>())
      .def_rw("path", &Outputs::path)
      .def_rw("resume", &Outputs::resume)
      .def_rw("force", &Outputs::force)
      .def_rw("index", &Outputs::index)
      .def_rw("preview", &Outputs::preview)
      .def_rw("report", &Outputs::report)
      .def_rw("trace", &Outputs::trace)
      .def_rw("save_recipe", &Outputs::save_recipe)
      .def_rw("axes", &Outputs::axes)
      .def_rw("group_by", &Outputs::group_by)
      .def("set_dtype",
           [](Outputs& self, const std::string& name) { self.dtype = DType::parse(name); })
      .def("set_png", [](Outputs& self) { self.format = Outputs::Format::png; })
      .def("set_shard", [](Outputs& self, std::size_t index, std::size_t count) {
        self.shard = {index, count};
      });
}

template <class Value>
auto as_numpy(std::vector<Value> values) {
  return nb::ndarray<nb::numpy, Value>(values.data(), {values.size()}).cast();
}

/// Returns the report and the warnings.
nb::tuple generate_timeline(const datasets::TimelinePlan& plan, Pipeline& pipeline,
                            const nb::ndarray<nb::c_contig, nb::device::cpu>& planes,
                            nb::handle progress) {
  const auto tell = options_of({}, progress, {}).progress;
  datasets::TimelinePlan::Result result;
  {
    const WithoutGil working;
    result =
        plan.generate(pipeline, {static_cast<std::byte*>(planes.data()), planes.nbytes()}, tell);
  }
  nb::list warnings;
  for (const std::string& text : result.warnings) warnings.append(lenient(text));
  return nb::make_tuple(std::move(result.report), warnings);
}

void add_timelines(nb::module_& core) {
  using datasets::TimelinePlan;
  nb::class_<TimelinePlan>(core, "TimelinePlan")
      .def(
          "__init__",
          [](TimelinePlan* self, const Chain& chain, const datasets::Signals& signals,
             const std::string& dtype, std::vector<std::size_t> channels) {
            new (self) TimelinePlan(chain, signals, DType::parse(dtype), std::move(channels));
          },
          ReleaseGil())
      .def("shape", [](const TimelinePlan& self,
                       const Chain& chain) { return array_shape(chain, self.shape()); })
      .def("is_complex", [](const TimelinePlan& self) { return self.shape().channels == 2; })
      .def("rows",
           [](const TimelinePlan& self) {
             const Axis axis = self.axes().rows;
             std::vector<double> positions(self.shape().rows);
             for (std::size_t row = 0; row < positions.size(); ++row) positions[row] = axis.at(row);
             return nb::make_tuple(axis.name, axis.unit, as_numpy(std::move(positions)));
           })
      .def("nanoseconds",
           [](const TimelinePlan& self) {
             std::vector<std::int64_t> counts;
             for (const auto time : self.times()) counts.push_back(time.time_since_epoch().count());
             return as_numpy(std::move(counts));
           })
      .def("effort", [](const TimelinePlan& self) { return as_numpy(self.effort()); })
      .def("generate", generate_timeline, nb::arg(), nb::arg().noconvert(), nb::arg());
}

}  // namespace

void add_runs(nb::module_& core) {
  add_outputs(core);
  add_timelines(core);
  nb::class_<Summary>(core, "Summary")
      .def_ro("planes", &Summary::planes)
      .def_ro("bytes", &Summary::bytes)
      .def_ro("resumed", &Summary::resumed)
      .def("made", &Summary::made)
      .def_ro("missing_chunks", &Summary::missing_chunks)
      .def_ro("report", &Summary::report)
      .def("text", [](const Summary& self) { return lenient(self.text()); })
      .def("skipped", [](const Summary& self) {
        nb::dict all;
        for (const auto& [file, cause] : self.skipped) all[nb::cast(file)] = lenient(cause);
        return all;
      });
  core.def("run_files", with_options<datasets::run>);
  core.def("begin_store", with_options<datasets::begin_store>);
  core.def("missing_shards", datasets::missing_shards, ReleaseGil());
}

}  // namespace planeflow::python
