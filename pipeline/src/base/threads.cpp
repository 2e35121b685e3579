#include "base/threads.hpp"

#include <tbb/info.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>

namespace planeflow::detail {
namespace {

constexpr double no_quota = 1e6;

/// A tree of control groups that can limit CPU time.
struct GroupTree {
  std::filesystem::path mount_point;
  /// The group that the mount point shows. In a container it may be the container's own.
  std::filesystem::path mounted_group = "/";
  std::filesystem::path own_group = "/";

  /// The smallest `quota_in(folder)` from the process's own group up to the mount point.
  template <class QuotaIn>
  [[nodiscard]] double smallest(const std::filesystem::path& root, const QuotaIn& quota_in) const {
    std::filesystem::path folder = root / mount_point.relative_path();
    double cores = quota_in(folder);
    for (const std::filesystem::path& name : own_group.lexically_relative(mounted_group)) {
      if (name == "..") break;
      folder /= name;
      cores = std::min(cores, quota_in(folder));
    }
    return cores;
  }
};

bool lists_cpu(const std::string& names) {
  return (',' + names + ',').find(",cpu,") != std::string::npos;
}

/// No limit reads as "max" or as -1.
double cores_allowed(std::istream& quotas, std::istream& periods) {
  double quota = 0;
  double period = 0;
  const bool is_limited = quotas >> quota && periods >> period && quota > 0 && period > 0;
  return is_limited ? std::min(no_quota, std::ceil(quota / period)) : no_quota;
}

void read_mounts(const std::filesystem::path& root, GroupTree& version1, GroupTree& version2) {
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string other;
    std::string group;
    std::string point;
    std::string type;
    std::string options;
    fields >> other >> other >> other >> group >> point;
    while (fields >> other && other != "-") continue;
    fields >> type >> other >> options;
    if (type != "cgroup2" && (type != "cgroup" || !lists_cpu(options))) continue;
    GroupTree& tree = type == "cgroup" ? version1 : version2;
    // A tree may be mounted several times, and not every mount shows the process's group.
    const std::filesystem::path below = tree.own_group.lexically_relative(group);
    if (below.empty() || *below.begin() == "..") continue;
    tree.mount_point = point;
    tree.mounted_group = group;
  }
}

void read_own_groups(const std::filesystem::path& root, GroupTree& version1, GroupTree& version2) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    if (number == "0") version2.own_group = group;
    if (lists_cpu(controllers)) version1.own_group = group;
  }
}

}  // namespace

std::size_t cpu_quota(const std::filesystem::path& root) {
  GroupTree version1{"/sys/fs/cgroup/cpu"};
  GroupTree version2{"/sys/fs/cgroup"};
  read_own_groups(root, version1, version2);
  read_mounts(root, version1, version2);
  const auto in_version1 = [](const std::filesystem::path& folder) {
    std::ifstream quota(folder / "cpu.cfs_quota_us");
    std::ifstream period(folder / "cpu.cfs_period_us");
    return cores_allowed(quota, period);
  };
  const auto in_version2 = [](const std::filesystem::path& folder) {
    std::ifstream both(folder / "cpu.max");
    return cores_allowed(both, both);
  };
  return static_cast<std::size_t>(
      std::min(version1.smallest(root, in_version1), version2.smallest(root, in_version2)));
}

std::size_t usable_threads(const std::filesystem::path& root) {
  return std::min(cpu_quota(root), static_cast<std::size_t>(tbb::info::default_concurrency()));
}

}  // namespace planeflow::detail

std::size_t planeflow::cpu_quota() { return detail::cpu_quota("/"); }
std::size_t planeflow::usable_threads() { return detail::usable_threads("/"); }
