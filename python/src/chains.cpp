// Declarations and chains.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <complex>

#include <planeflow/chain_options.hpp>
#include <planeflow/dtype.hpp>

#include <planeflow/ticks.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

/// The text of each value that is set.
using ValueTexts = std::map<std::string, std::optional<std::string>>;
/// A link's name, and its values.
using LinkText = std::pair<std::string, ValueTexts>;

nb::object to_python(const Parameter& parameter, const Value& value) {
  if (parameter.is_automatic(value)) return nb::cast(parameter.format(value));
  return std::visit(
      [&]<class T>(const T& held) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nb::none();
        } else if constexpr (std::is_same_v<T, Duration>) {
          if (held.in_seconds) return nb::cast(parameter.format(value));
          return nb::cast(static_cast<std::int64_t>(held.amount));
        } else if constexpr (std::is_same_v<T, std::vector<double>>) {
          return parameter.rules.is_row_values && held.size() == 1 ? nb::cast(held[0])
                                                                   : nb::cast(held);
        } else {
          return nb::cast(held);
        }
      },
      value);
}

nb::list declarations() {
  nb::list all;
  for (const Declaration& each : built_in_declarations()) {
    nb::list parameters;
    for (const Parameter& one : each.parameters) {
      const ParameterRules& rules = one.rules;
      parameters.append(nb::make_tuple(one.name, static_cast<int>(one.type), one.optional,
                                       rules.required, to_python(one, one.default_value), one.help,
                                       rules.choices, rules.unset));
    }
    nb::dict presets;
    for (const auto& preset : each.presets) presets[preset.name.c_str()] = preset.help;
    all.append(nb::make_tuple(each.name, each.kind == Declaration::Kind::transform, each.help,
                              parameters, presets));
  }
  return all;
}

Declaration declaration_of(const std::string& name) {
  const std::vector<Declaration> known = built_in_declarations();
  const auto found = std::ranges::find(known, name, &Declaration::name);
  if (found == known.end()) throw Error(Error::Kind::invalid_argument, name + " is no link");
  return *found;
}

Values values_of(const ValueTexts& texts) {
  Values values;
  for (const auto& [key, text] : texts) values[key] = text ? Value(*text) : Value();
  return values;
}

Chain make_chain(const std::vector<LinkText>& texts, std::optional<double> sample_rate,
                 bool drops_unused) {
  std::vector<Link> links;
  for (const auto& [name, given] : texts) {
    const Link link(declaration_of(name), values_of(given));
    links.push_back(drops_unused ? link.without_unused_values() : link);
  }
  return Chain(std::move(links), sample_rate);
}

Chain preset(const std::string& link, const std::string& name, const ValueTexts& overrides) {
  return ChainOptions(declaration_of(link), name).chain(values_of(overrides));
}

nb::list links_of(const Chain& chain) {
  nb::list all;
  for (const Link& link : chain.links()) {
    nb::dict values;
    for (const Parameter& parameter : link.declaration().parameters) {
      values[parameter.name.c_str()] = to_python(parameter, link.values().at(parameter.name));
    }
    all.append(nb::make_tuple(link.name(), values));
  }
  return all;
}

auto axes_of(const Chain& chain, std::size_t length, double center_frequency) {
  const auto listed = [](const Axis& axis, std::size_t count) {
    std::vector<double> positions(count);
    for (std::size_t i = 0; i < count; ++i) positions[i] = axis.at(i);
    return std::tuple(axis.name, axis.unit, positions);
  };
  const Axes axes = chain.axes(length, center_frequency);
  const Shape shape = chain.shape(length);
  return std::pair(listed(axes.rows, shape.rows), listed(axes.columns, shape.columns));
}

}  // namespace

std::vector<std::size_t> array_shape(const Chain& chain, const Shape& shape) {
  std::vector<std::size_t> axes{shape.rows, shape.columns, shape.channels};
  if (shape.channels == 1) axes.pop_back();
  if (!chain.has_transform()) axes.erase(axes.begin());
  return axes;
}

void add_chains(nb::module_& core) {
  core.def("round_ticks", [](const std::vector<double>& positions, std::size_t most) {
    nb::list ticks;
    for (const auto& [index, text] :
         datasets::round_ticks({.positions = positions}, positions.size(), most))
      ticks.append(nb::make_tuple(index, text));
    return ticks;
  });
  core.def("declarations", declarations);
  core.def("geometric", geometric);
  nb::enum_<Declaration::Effect>(core, "Effect")
      .value("mixes_channels", Declaration::Effect::mixes_channels)
      .value("resamples", Declaration::Effect::resamples)
      .value("makes_windows", Declaration::Effect::makes_windows)
      .value("standardizes", Declaration::Effect::standardizes);
  nb::class_<Chain>(core, "Chain")
      .def_static("make", make_chain, nb::arg(), nb::arg().none(), nb::arg() = false)
      .def_static("preset", preset)
      .def_static("from_recipe", [](const std::string& text) { return Chain::from_recipe(text); })
      .def_static("load", [](const std::filesystem::path& path) { return Chain::load(path); })
      .def("save", [](const Chain& self, const std::filesystem::path& path) { self.save(path); })
      .def("recipe", &Chain::recipe)
      .def("links", links_of)
      .def("name", &Chain::name)
      .def("sample_rate", &Chain::sample_rate)
      .def("needs_sample_rate", &Chain::needs_sample_rate)
      .def("with_sample_rate", &Chain::with_sample_rate)
      .def("takes_pcm", &Chain::takes_pcm)
      .def("with_pcm", &Chain::with_pcm)
      .def("gives_complex",
           [](const Chain& self, std::size_t length) { return self.shape(length).channels == 2; })
      .def("for_complex",
           [](const Chain& self) { return self.for_samples(dtype_of<std::complex<float>>); })
      .def("count", &Chain::count)
      .def("shape", [](const Chain& self,
                       std::size_t length) { return array_shape(self, self.shape(length)); })
      .def("axes", axes_of, nb::arg(), nb::arg() = 0.0)
      .def("has", &Chain::has)
      .def("has_transform", &Chain::has_transform)
      .def("warnings", &Chain::warnings)
      .def("rows_rise", &Chain::rows_rise)
      .def("join", [](const Chain& first, const Chain& second) { return first | second; })
      .def("equals", [](const Chain& first, const Chain& second) { return first == second; });
}

}  // namespace planeflow::python
