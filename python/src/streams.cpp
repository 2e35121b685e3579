// Plans that are enqueued on a stream of PyTorch's or CuPy's.

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>

#include <planeflow/stream_plan.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

/// Never freed, since a graph may be replayed until the process ends.
StreamTables& process_tables() {
  static StreamTables& tables = *new StreamTables;
  return tables;
}

template <class T>
T* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// `signals` has the address of each signal, or one address for all of them without gaps.
void enqueue_plan(const StreamPlan& plan, std::uintptr_t stream,
                  const std::vector<std::uintptr_t>& signals, std::uintptr_t planes,
                  nb::handle allocate) {
  std::vector<const void*> addresses(signals.size());
  std::ranges::transform(signals, addresses.begin(), pointer_to<const void>);
  const auto allocate_in_python = [allocate](std::size_t bytes) {
    const WithGil gil;
    const nb::object address = call_or_sleep_at_exit([&] { return allocate(bytes); });
    return pointer_to<void>(nb::cast<std::uintptr_t>(address));
  };
  plan.enqueue(process_tables(), {pointer_to<CUstream_st>(stream), std::move(addresses),
                                  pointer_to<void>(planes), allocate_in_python});
}

}  // namespace

void add_streams(nb::module_& core) {
  nb::class_<StreamPlan>(core, "StreamPlan")
      .def("__init__",
           [](StreamPlan* self, const Plan& plan, std::string_view signals,
              std::string_view planes) {
             new (self) StreamPlan(plan, DType::parse(signals), DType::parse(planes));
           })
      .def("scratch_bytes", &StreamPlan::scratch_bytes)
      .def("enqueue", enqueue_plan, ReleaseGil());
}

}  // namespace planeflow::python
