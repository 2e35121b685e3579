// A chain, made ready for the signals of a call.

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <ranges>

#include <planeflow/padding.hpp>
#include <planeflow/plan.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

/// A signal, a start, and whether that is in seconds.
using EventTuple = std::tuple<std::size_t, double, bool>;

Plan make_plan(const Chain& chain, const Lengths& signals, std::vector<std::optional<double>> rates,
               std::vector<std::size_t> channels, bool stack_channels,
               const std::optional<std::vector<EventTuple>>& events,
               const std::optional<std::string>& crop) {
  PlanOptions options{std::move(rates), std::move(channels), stack_channels};
  const Parameter parameter{.name = "crop", .type = Parameter::Type::duration};
  if (crop) options.crop = std::get<Duration>(parameter.parse(*crop));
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
    const auto is_own = [&](std::size_t plane) {
      return plane < plan.count() && plan.origin(plane).signal < end;
    };
    // Most groups have few planes, so the search starts nearby.
    std::size_t most = 1;
    while (is_own(first + most - 1)) most *= 2;
    const auto near = std::views::iota(first + most / 2, first + most - 1);
    const auto beyond = std::ranges::partition_point(near, is_own) - near.begin();
    const std::size_t own = most / 2 + static_cast<std::size_t>(beyond);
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

using Counts = nb::ndarray<nb::numpy, std::int64_t, nb::ndim<1>>;

Counts as_array(const std::vector<std::size_t>& counts) {
  using Values = std::vector<std::int64_t>;
  auto values = std::make_unique<Values>(counts.begin(), counts.end());
  const nb::capsule owner(values.get(),
                          [](void* own) noexcept { delete static_cast<Values*>(own); });
  return {values.release()->data(), {counts.size()}, owner};
}

Counts cropped_off(const Plan& plan) {
  std::vector<std::size_t> counts(plan.count());
  for (std::size_t plane = 0; plane < counts.size(); ++plane)
    counts[plane] = plan.cropped_off(plane);
  return as_array(counts);
}

/// On the host if there is no stream.
void pad(const Plan& plan, std::string_view dtype, std::uintptr_t packed, std::uintptr_t padded,
         std::size_t columns, std::optional<std::uintptr_t> stream, std::uintptr_t lengths,
         bool waits) {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const Padding padding{.value_bytes = dtype == "uint8"        ? 1U
                                       : dtype.ends_with("16") ? 2U
                                                               : 4U,
                        .packed = reinterpret_cast<const void*>(packed),
                        .padded = reinterpret_cast<void*>(padded),
                        .columns = columns,
                        .lengths = reinterpret_cast<std::int64_t*>(lengths)};
  if (!stream) return pad_planes(plan, padding);
  pad_planes(plan, padding, reinterpret_cast<CUstream_st*>(*stream), waits);
  // NOLINTEND(performance-no-int-to-ptr)
}

}  // namespace

void add_plans(nb::module_& core) {
  core.def("unpadded_columns", [](const Plan& plan) { return as_array(plan.unpadded_columns()); });
  core.def("cropped_off", cropped_off);
  core.def("pad", pad, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg("lengths") = 0, nb::arg("waits") = false, ReleaseGil());
  nb::class_<Plan>(core, "Plan")
      .def_static("make", make_plan, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
                  nb::arg().none(), nb::arg().none() = nb::none(), ReleaseGil())
      .def("by_group", planes_by_group)
      .def("signal_of",
           [](const Plan& self, std::size_t plane) { return self.origin(plane).signal; })
      .def("signal_of_each", signal_of_each)
      .def("count", &Plan::count)
      .def("starts", starts_of)
      .def("length_of", [](const Plan& self, std::size_t plane) { return self.lengths()[plane]; })
      .def("plane_chain", [](const Plan& self) { return self.plane_chain(); })
      .def("only", &Plan::only, nb::arg(), nb::arg() = std::vector<std::size_t>())
      .def("warnings", [](const Plan& self) {
        nb::list all;
        for (const Warning& each : self.warnings())
          all.append(nb::make_tuple(each.message, each.signal));
        return all;
      });
}

}  // namespace planeflow::python
