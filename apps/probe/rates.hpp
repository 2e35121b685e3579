#pragma once

// The machine's ceilings, measured without planeflow's engine. Each call is one timed pass.

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <planeflow/memory.hpp>

namespace planeflow::probe {

double seconds_of(const std::function<void()>& action);

/// Maps `bytes` anew and faults them in.
double first_touch_seconds(std::size_t bytes, std::size_t threads, bool huge_pages);

/// Fills `to` from `from`, round and round if that is shorter, with the stores that the drain uses.
double copy_seconds(HostArray<std::byte>& to, const HostArray<std::byte>& from, std::size_t threads,
                    bool fresh = false);

/// Touched memory on huge pages.
HostArray<std::byte> touched_array(std::size_t bytes);

/// always, madvise, never or unknown.
std::string huge_page_setting();

enum class Direction { up, down, both };

struct Gpu {
  std::string name;
  std::size_t memory_bytes = 0;
  int copy_engines = 0;
};

// The rest needs a build with CUDA, and a GPU.

Gpu describe_gpu(int number);

/// Moves `bytes` in each direction that is asked for, with plain `cudaMemcpyAsync`.
using Link = std::function<double(Direction)>;
Link open_link(int number, std::size_t bytes, bool pinned);

}  // namespace planeflow::probe
