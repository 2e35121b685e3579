#pragma once

#include <cstddef>
#include <filesystem>

#include <planeflow/machine.hpp>

namespace planeflow::detail {

/// The cores that the container's CPU quota allows; very many if there is none.
std::size_t cpu_quota(const std::filesystem::path& root);

/// The threads that this process can keep busy, given its affinity and its container's CPU quota.
/// `root` stands for `/`.
std::size_t usable_threads(const std::filesystem::path& root);

/// The machine's memory in bytes, or the smallest limit of the process's control groups.
std::size_t usable_memory(const std::filesystem::path& root);

}  // namespace planeflow::detail
