#pragma once

// The machine's ceilings, measured without the scheduler.

#include <cstddef>
#include <functional>

#include <planeflow/memory.hpp>
#include <planeflow/probe.hpp>

#include "stores/copy.hpp"

namespace planeflow::detail {

/// Far more than any cache holds.
constexpr std::size_t probe_bytes = std::size_t{512} << 20U;

double seconds_of(const std::function<void()>& action);

/// In bytes a second, from the median of three passes after one to warm up. `pass` returns its
/// time.
double median_rate(std::size_t bytes, const std::function<double()>& pass);

/// Memory on huge pages that has been faulted in.
HostArray<std::byte> touched_array(std::size_t bytes, std::size_t threads);

/// Fills `to` from `from`, round and round if that is shorter, with the stores that the drain uses.
void drain_in_parallel(HostArray<std::byte>& to, const HostArray<std::byte>& from,
                       std::size_t threads, Destination destination = Destination::streamed);

ProbeResult::Host measure_host(std::size_t threads);

/// Only in a build with CUDA. The calling thread's current device stays as it is.
ProbeResult::Gpu measure_gpu(int number, std::size_t threads);

}  // namespace planeflow::detail
