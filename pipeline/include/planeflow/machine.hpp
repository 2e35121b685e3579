#pragma once

// What this process has to work with.

#include <cstddef>
#include <string>
#include <vector>

namespace planeflow {

/// The cores that the CPU quota of the process's container allows; very many if there is none.
std::size_t cpu_quota();

/// The threads that this process can keep busy, given its affinity and its CPU quota.
std::size_t usable_threads();

/// The machine's memory in bytes, or the limit of the process's container or batch job if less.
std::size_t usable_memory();

struct Gpu {
  /// As `Config::devices` counts.
  int number = 0;
  std::string name;
  /// The same for one GPU in every process, whatever its number there.
  std::string uuid;
  std::size_t memory_bytes = 0;
};

/// Empty without a GPU, a driver or a build with CUDA. It loads the driver, but makes no context.
std::vector<Gpu> visible_gpus();

}  // namespace planeflow
