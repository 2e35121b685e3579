#include "host/threads.hpp"

#include <tbb/info.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace planeflow::detail {

std::size_t cpu_quota(const std::filesystem::path& root) {
  double threads = 1e6;
  // No limit reads as "max" or as -1.
  const auto limit_by = [&threads](std::istream& quotas, std::istream& periods) {
    double quota = 0;
    double period = 0;
    if (quotas >> quota && periods >> period && quota > 0 && period > 0) {
      threads = std::min(threads, std::ceil(quota / period));
    }
  };
  const std::filesystem::path groups = root / "sys/fs/cgroup";
  std::ifstream v1_quota(groups / "cpu/cpu.cfs_quota_us");
  std::ifstream v1_period(groups / "cpu/cpu.cfs_period_us");
  limit_by(v1_quota, v1_period);

  // In version 2, every group from the process's own up to the root may set a limit.
  std::filesystem::path group;
  std::ifstream membership(root / "proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (line.starts_with("0::/")) group = line.substr(4);
  }
  for (;; group = group.parent_path()) {
    std::ifstream both(groups / group / "cpu.max");
    limit_by(both, both);
    if (!group.has_relative_path()) break;
  }
  return static_cast<std::size_t>(threads);
}

std::size_t usable_threads(const std::filesystem::path& root) {
  return std::min(cpu_quota(root), static_cast<std::size_t>(tbb::info::default_concurrency()));
}

}  // namespace planeflow::detail
