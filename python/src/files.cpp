// The signals in files.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <planeflow/datasets.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

using datasets::Inputs;
using datasets::Signals;

Lengths chosen_lengths(const Lengths& all, const std::vector<std::size_t>& chosen) {
  std::vector<std::size_t> lengths;
  for (const std::size_t item : chosen) lengths.push_back(all[item]);
  return Lengths(lengths);
}

/// Some items of a source of which any part can be read, in any order and as often as they are
/// named.
class ChosenItems : public Source {
 public:
  ChosenItems(std::shared_ptr<Source> all, std::vector<std::size_t> chosen)
      : Source(all->dtype(), chosen_lengths(all->lengths(), chosen)),
        all_(std::move(all)),
        chosen_(std::move(chosen)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    all_->read(chosen_[item], first, to);
  }

 private:
  std::shared_ptr<Source> all_;
  std::vector<std::size_t> chosen_;
};

AnyBinding choose(const AnyBinding& signals, const std::vector<std::size_t>& chosen) {
  return input(std::make_shared<ChosenItems>(signals.source(), chosen));
}

nb::list lenient_list(const std::vector<std::string>& texts) {
  nb::list all;
  for (const std::string& text : texts) all.append(lenient(text));
  return all;
}

nb::tuple describe(const Signals& signals, std::size_t number) {
  const datasets::SignalInfo info = signals[number];
  return nb::make_tuple(info.file, info.row, lenient(info.name), info.length, info.sample_rate,
                        lenient(info.channel), info.is_complex);
}

nb::list labels_of(const Signals& signals) {
  std::vector<std::vector<std::string>> labels;
  {
    const nb::gil_scoped_release reading;
    labels = signals.labels();
  }
  nb::list all;
  for (const auto& own : labels) all.append(lenient_list(own));
  return all;
}

nb::list warnings_of(const Signals& signals) {
  std::vector<std::string> all = signals.warnings();
  for (const auto& [file, cause] : signals.skipped()) {
    all.push_back(file.string() + " is skipped: " + cause);
  }
  return lenient_list(all);
}

void read_samples(const AnyBinding& signals, std::size_t number,
                  const nb::ndarray<nb::c_contig, nb::device::cpu>& samples) {
  const std::shared_ptr<Source> source = signals.source();
  source->read(number, 0, {static_cast<std::byte*>(samples.data()), samples.nbytes()});
}

}  // namespace

void add_files(nb::module_& core) {
  nb::class_<Inputs>(core, "Inputs")
      .def(nb::init<>())
      .def_rw("paths", &Inputs::paths)
      .def_rw("mono", &Inputs::mono)
      .def_rw("skip_columns", &Inputs::skip_columns)
      .def_rw("trim_nan", &Inputs::trim_nan)
      .def_rw("variables", &Inputs::variables)
      .def_rw("channels", &Inputs::channels)
      .def_rw("time_axis", &Inputs::time_axis, nb::arg().none())
      .def_rw("raw", &Inputs::raw)
      .def_rw("raw_channels", &Inputs::raw_channels)
      .def_rw("label_columns", &Inputs::label_columns)
      .def_rw("fill_gaps", &Inputs::fill_gaps)
      .def_rw("include", &Inputs::include)
      .def_rw("exclude", &Inputs::exclude)
      .def_rw("skip_bad", &Inputs::skip_bad);

  nb::class_<Signals>(core, "Signals")
      .def(nb::init<const Inputs&>(), ReleaseGil())
      .def("size", &Signals::size)
      .def("describe", describe)
      .def("labels", labels_of)
      .def("warnings", warnings_of)
      .def("binding", [](const Signals& self) { return input(self.source()); });
  core.def("choose", choose);
  core.def("read_samples", read_samples, nb::arg(), nb::arg(), nb::arg().noconvert(), ReleaseGil());
}

}  // namespace planeflow::python
