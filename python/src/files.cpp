// The signals in files.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>

#include <planeflow/datasets.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

using datasets::Inputs;
using datasets::Signals;

/// Ctrl-C or the interpreter's exit, within a read. Unlike Python's own exception it holds no
/// reference, and as a cancellation it never counts as the file's fault.
struct ReadInterrupted : Error {
  explicit ReadInterrupted(PyObject* built_in)
      : Error(Kind::cancelled, "a read was interrupted"), type(built_in) {}

  PyObject* type;
};

void translate_interruption(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const ReadInterrupted& interruption) {
    PyErr_SetNone(interruption.type);
  }
}

/// The bytes of one of _objects.py's `Object`s. It holds no reference, since the engine may destroy
/// it where nobody may wait for the GIL. Python's `Signals` keeps the object alive.
class PythonBytes final : public planeflow::Bytes {
 public:
  explicit PythonBytes(nb::handle object)
      : object_(object), size_(nb::cast<std::size_t>(object.attr("size"))) {}

  [[nodiscard]] std::size_t size() const override { return size_; }

  void read(std::size_t offset, std::span<std::byte> to) const override {
    if (must_end_for_exit()) throw ReadInterrupted(PyExc_SystemExit);
    const WithGil gil;
    const auto address = reinterpret_cast<std::uintptr_t>(to.data());
    try {
      call_or_sleep_at_exit([&] { object_.attr("read_to")(offset, address, to.size()); });
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_Exception)) {
        const nb::object cause = object_.attr("describe")(error.value());
        throw Error(Error::Kind::io, nb::cast<std::string>(cause));
      }
      throw ReadInterrupted(error.matches(PyExc_SystemExit) ? PyExc_SystemExit
                                                            : PyExc_KeyboardInterrupt);
    }
  }

 private:
  nb::handle object_;
  std::size_t size_;
};

void set_objects(Inputs& inputs, const nb::list& objects) {
  inputs.objects.clear();
  for (const nb::handle each : objects) {
    std::shared_ptr<const planeflow::Bytes> bytes;
    if (nb::hasattr(each, "memory")) {
      const auto memory = nb::cast<nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>>(
          each.attr("memory"), false);
      bytes = bytes_in(std::as_bytes(std::span(memory.data(), memory.size())));
    } else {
      bytes = std::make_shared<PythonBytes>(each);
    }
    inputs.objects.push_back({nb::cast<std::filesystem::path>(each.attr("name")), std::move(bytes),
                              nb::cast<long>(each.attr("version"))});
  }
}

nb::list lenient_list(const std::vector<std::string>& texts) {
  nb::list all;
  for (const std::string& text : texts) all.append(lenient(text));
  return all;
}

/// In the order of `Signal`'s fields. The start time is in microseconds since 1970.
nb::tuple describe(const Signals& signals, std::size_t number) {
  const datasets::SignalInfo info = signals[number];
  const datasets::Metadata& stated = info.metadata;
  std::optional<std::int64_t> start_time;
  if (stated.start_time) start_time = stated.start_time->time_since_epoch().count();
  return nb::make_tuple(info.file, lenient(info.file.native()), info.row, lenient(info.name),
                        info.length, info.sample_rate, lenient(info.channel), info.is_complex,
                        lenient(stated.unit), stated.recording, stated.start_seconds,
                        lenient(stated.rate_source), nb::tuple(lenient_list(stated.axes)),
                        stated.scale, stated.offset, stated.center_frequency, start_time);
}

nb::tuple lengths_and_rates(const Signals& signals) {
  nb::list lengths;
  nb::list rates;
  for (std::size_t signal = 0; signal < signals.size(); ++signal) {
    lengths.append(signals.length(signal));
    rates.append(signals.sample_rate(signal));
  }
  return nb::make_tuple(lengths, rates);
}

nb::list labels_of(const Signals& signals) {
  std::vector<std::vector<std::string>> labels;
  {
    const WithoutGil reading;
    labels = signals.labels();
  }
  nb::list all;
  for (const auto& own : labels) all.append(lenient_list(own));
  return all;
}

/// Each window's signal, start, whether that is in seconds, and labels; their names; and a warning.
nb::tuple epochs_of(const Signals& signals, const Chain& chain) {
  datasets::Epochs epochs;
  {
    const WithoutGil reading;
    epochs = signals.epochs(chain);
  }
  nb::list windows;
  for (std::size_t i = 0; const auto& [signal, start] : epochs.windows)
    windows.append(
        nb::make_tuple(signal, start.amount, start.in_seconds, lenient_list(epochs.labels[i++])));
  return nb::make_tuple(windows, lenient_list(epochs.label_names), lenient(epochs.warning));
}

nb::list skipped_of(const Signals& signals) {
  nb::list all;
  for (const auto& [file, cause] : signals.skipped())
    all.append(nb::make_tuple(file, lenient(cause)));
  return all;
}

/// Of a binding with one signal.
void read_samples(const AnyBinding& signal,
                  const nb::ndarray<nb::c_contig, nb::device::cpu>& samples) {
  signal.source()->read(0, 0, {static_cast<std::byte*>(samples.data()), samples.nbytes()});
}

}  // namespace

void add_files(nb::module_& core) {
  nb::register_exception_translator(translate_interruption);
  nb::class_<Inputs>(core, "Inputs")
      .def(nb::init<>())
      .def_rw("paths", &Inputs::paths)
      .def_prop_rw(
          "objects", [](const Inputs& self) { return self.objects.size(); }, set_objects)
      .def_rw("mono", &Inputs::mono)
      .def_rw("skip_columns", &Inputs::skip_columns)
      .def_rw("trim_nan", &Inputs::trim_nan)
      .def_rw("variables", &Inputs::variables)
      .def_rw("channels", &Inputs::channels)
      .def_rw("time_axis", &Inputs::time_axis, nb::arg().none())
      .def_rw("raw", &Inputs::raw)
      .def_rw("raw_channels", &Inputs::raw_channels)
      .def_rw("label_columns", &Inputs::label_columns)
      .def_rw("labels", &Inputs::labels)
      .def_rw("labelled_only", &Inputs::labelled_only)
      .def_rw("fill_gaps", &Inputs::fill_gaps)
      .def_rw("include", &Inputs::include)
      .def_rw("exclude", &Inputs::exclude)
      .def_rw("skip_bad", &Inputs::skip_bad)
      .def_rw("skip_rows", &Inputs::skip_rows, nb::arg().none())
      .def_rw("time_column", &Inputs::time_column)
      .def_rw("time_unit", &Inputs::time_unit)
      .def_rw("unit", &Inputs::unit)
      .def_rw("iq", &Inputs::iq)
      .def_rw("stack_channels", &Inputs::stack_channels)
      .def_rw("events", &Inputs::events)
      .def_rw("select", &Inputs::select)
      .def_rw("time_from_name", &Inputs::time_from_name)
      .def_rw("join", &Inputs::join)
      .def_rw("time_zone", &Inputs::time_zone)
      .def_rw("onsets_only", &Inputs::onsets_only);

  nb::class_<Signals>(core, "Signals")
      .def(nb::init<const Inputs&>(), ReleaseGil())
      .def("lengths_and_rates", lengths_and_rates)
      .def("describe", describe)
      .def("labels", labels_of)
      .def("label_names", [](const Signals& self) { return lenient_list(self.label_names()); })
      .def("is_pcm", &Signals::is_pcm)
      .def("unscaled_integers",
           [](const Signals& self, std::size_t signal) {
             const std::optional<DType> type = self.unscaled_integers(signal);
             return type ? type->name() : "";
           })
      .def("channels", &Signals::channels)
      .def("epochs", epochs_of)
      .def("warnings", [](const Signals& self) { return lenient_list(self.warnings()); })
      .def("skipped", skipped_of)
      .def("passed_over", &Signals::passed_over)
      .def("sample_rates",
           [](const Signals& self, const Chain& chain, const std::vector<std::size_t>& chosen) {
             return self.sample_rates(chain, chosen);
           })
      .def(
          "source",
          [](const Signals& self, const Chain& chain, const std::vector<std::size_t>& chosen) {
            return input(self.source(chain, chosen));
          },
          ReleaseGil());
  core.def("read_samples", read_samples, nb::arg(), nb::arg().noconvert(), ReleaseGil());
}

}  // namespace planeflow::python
