// A chain, made ready for the signals of a call.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <ranges>

#include <planeflow/plan.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

/// A signal, a start, and whether that is in seconds.
using EventTuple = std::tuple<std::size_t, double, bool>;

Plan make_plan(const Chain& chain, const Lengths& signals, std::vector<std::optional<double>> rates,
               std::vector<std::size_t> channels, bool stack_channels,
               const std::optional<std::vector<EventTuple>>& events) {
  PlanOptions options{std::move(rates), std::move(channels), stack_channels};
  if (events) {
    options.events.emplace();
    for (const auto& [signal, start, in_seconds] : *events)
      options.events->push_back(
          {signal, in_seconds ? Duration::seconds(start) : Duration::samples(start)});
  }
  return {chain, signals, options};
}

/// For groups of so many signals, whose planes follow one another: the number of each group's
/// planes, their shape, and whether they are complex.
auto planes_by_group(const Plan& plan, const std::vector<std::size_t>& signals) {
  std::vector<std::tuple<std::size_t, std::vector<std::size_t>, bool>> groups;
  std::size_t first = 0;
  for (std::size_t end = 0; const std::size_t count : signals) {
    end += count;
    const auto rest = std::views::iota(first, plan.count());
    const auto own = static_cast<std::size_t>(
        std::ranges::partition_point(
            rest, [&](std::size_t plane) { return plan.origin(plane).signal < end; }) -
        rest.begin());
    const Shape shape = own > 0 ? plan.shape(first) : Shape();
    groups.emplace_back(own, array_shape(plan.plane_chain(), shape), shape.channels == 2);
    first += own;
  }
  return groups;
}

std::vector<std::size_t> signal_of_each(const Plan& plan) {
  std::vector<std::size_t> signals(plan.count());
  for (std::size_t plane = 0; plane < signals.size(); ++plane)
    signals[plane] = plan.origin(plane).signal;
  return signals;
}

std::vector<std::size_t> starts_of(const Plan& plan, std::vector<std::size_t> planes) {
  for (std::size_t& each : planes) each = plan.origin(each).start;
  return planes;
}

}  // namespace

void add_plans(nb::module_& core) {
  nb::class_<Plan>(core, "Plan")
      .def_static("make", make_plan, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
                  nb::arg().none(), ReleaseGil())
      .def("by_group", planes_by_group)
      .def("signal_of",
           [](const Plan& self, std::size_t plane) { return self.origin(plane).signal; })
      .def("signal_of_each", signal_of_each)
      .def("count", &Plan::count)
      .def("starts", starts_of)
      .def("length_of", [](const Plan& self, std::size_t plane) { return self.lengths()[plane]; })
      .def("plane_chain", [](const Plan& self) { return self.plane_chain(); })
      .def("only", &Plan::only)
      .def("warnings", [](const Plan& self) {
        nb::list all;
        for (const Warning& each : self.warnings())
          all.append(nb::make_tuple(each.message, each.signal));
        return all;
      });
}

}  // namespace planeflow::python
