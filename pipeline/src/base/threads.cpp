#include "base/threads.hpp"

#include <tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace planeflow::detail {
namespace {

constexpr double no_quota = 1e6;

/// A tree of control groups, and the process's place in it.
struct GroupTree {
  std::filesystem::path mount_point;
  /// The group that the mount point shows. In a container it may be the container's own.
  std::filesystem::path mounted_group = "/";
  std::filesystem::path own_group = "/";

  /// Adds the folder of each group from the mount point down to the process's own.
  void add_folders(const std::filesystem::path& root,
                   std::vector<std::filesystem::path>& folders) const {
    folders.push_back(root / mount_point.relative_path());
    for (const std::filesystem::path& name : own_group.lexically_relative(mounted_group)) {
      if (name == "..") break;
      if (name != ".") folders.push_back(folders.back() / name);
    }
  }
};

bool lists(const std::string& names, const std::string& controller) {
  return (',' + names + ',').find(',' + controller + ',') != std::string::npos;
}

void read_mounts(const std::filesystem::path& root, const std::string& controller,
                 GroupTree& version1, GroupTree& version2) {
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    std::istringstream fields(line);
    std::string other;
    std::string group;
    std::string point;
    std::string type;
    std::string options;
    fields >> other >> other >> other >> group >> point;
    while (fields >> other && other != "-") continue;
    fields >> type >> other >> options;
    if (type != "cgroup2" && (type != "cgroup" || !lists(options, controller))) continue;
    GroupTree& tree = type == "cgroup" ? version1 : version2;
    // A tree may be mounted several times, and not every mount shows the process's group.
    const std::filesystem::path below = tree.own_group.lexically_relative(group);
    if (below.empty() || *below.begin() == "..") continue;
    tree.mount_point = point;
    tree.mounted_group = group;
  }
}

/// The folders of all groups whose limits on `controller`, such as "cpu", bind this process.
std::vector<std::filesystem::path> group_folders(const std::filesystem::path& root,
                                                 const std::string& controller) {
  GroupTree version1{"/sys/fs/cgroup/" + controller};
  GroupTree version2{"/sys/fs/cgroup"};
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    if (number == "0") version2.own_group = group;
    if (lists(controllers, controller)) version1.own_group = group;
  }
  read_mounts(root, controller, version1, version2);
  std::vector<std::filesystem::path> folders;
  version1.add_folders(root, folders);
  version2.add_folders(root, folders);
  return folders;
}

/// No limit reads as "max" or as -1.
double cores_allowed(std::istream& quotas, std::istream& periods) {
  double quota = 0;
  double period = 0;
  const bool is_limited = quotas >> quota && periods >> period && quota > 0 && period > 0;
  return is_limited ? std::ceil(quota / period) : no_quota;
}

}  // namespace

std::size_t cpu_quota(const std::filesystem::path& root) {
  double cores = no_quota;
  for (const std::filesystem::path& folder : group_folders(root, "cpu")) {
    std::ifstream quota(folder / "cpu.cfs_quota_us");
    std::ifstream period(folder / "cpu.cfs_period_us");
    std::ifstream both(folder / "cpu.max");
    cores = std::min({cores, cores_allowed(quota, period), cores_allowed(both, both)});
  }
  return static_cast<std::size_t>(cores);
}

std::size_t usable_memory(const std::filesystem::path& root) {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
  for (const std::filesystem::path& folder : group_folders(root, "memory")) {
    for (const char* name : {"memory.limit_in_bytes", "memory.max", "memory.high"}) {
      std::size_t limit = 0;
      if (std::ifstream(folder / name) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

std::size_t usable_threads(const std::filesystem::path& root) {
  return std::min(cpu_quota(root), static_cast<std::size_t>(tbb::info::default_concurrency()));
}

}  // namespace planeflow::detail

std::size_t planeflow::cpu_quota() { return detail::cpu_quota("/"); }
std::size_t planeflow::usable_threads() { return detail::usable_threads("/"); }
std::size_t planeflow::usable_memory() { return detail::usable_memory("/"); }
