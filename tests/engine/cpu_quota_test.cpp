#include <gtest/gtest.h>

#include <string>

#include "base/threads.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

void set_version1_quota(const Folder& root, const std::string& group, int microseconds) {
  root.write(group + "/cpu.cfs_quota_us", std::to_string(microseconds) + '\n');
  root.write(group + "/cpu.cfs_period_us", "100000\n");
}

TEST(CpuQuota, TheSmallestOfAJobsGroupAndItsParentsApplies) {
  const Folder root;
  root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/slurm/job:7\n0::/\n");
  set_version1_quota(root, "sys/fs/cgroup/cpu", -1);
  set_version1_quota(root, "sys/fs/cgroup/cpu/other", 100'000);
  EXPECT_GT(detail::cpu_quota(root / ""), 4096U);
  set_version1_quota(root, "sys/fs/cgroup/cpu/slurm/job:7", 450'000);
  EXPECT_EQ(detail::cpu_quota(root / ""), 5U);
  set_version1_quota(root, "sys/fs/cgroup/cpu/slurm", 300'000);
  EXPECT_EQ(detail::cpu_quota(root / ""), 3U);
}

TEST(CpuQuota, AGroupIsFoundBelowTheOneThatAContainerMounts) {
  const Folder root;
  root.write("proc/self/cgroup", "4:cpu,cpuacct:/docker/abc/job\n");
  root.write(
      "proc/self/mountinfo",
      "1 0 0:1 /docker/abc /sys/fs/cgroup/cpu,cpuacct rw master:3 - cgroup c rw,cpu,cpuacct\n"
      "2 0 0:2 /docker/abc /sys/fs/cgroup/cpuset rw - cgroup c rw,cpuset\n"
      "3 0 0:1 /docker/xyz /mnt/neighbour rw - cgroup c rw,cpu,cpuacct\n");
  set_version1_quota(root, "mnt/neighbour", 100'000);
  set_version1_quota(root, "sys/fs/cgroup/cpu,cpuacct", 800'000);
  EXPECT_EQ(detail::cpu_quota(root / ""), 8U);
  set_version1_quota(root, "sys/fs/cgroup/cpu,cpuacct/job", 200'000);
  EXPECT_EQ(detail::cpu_quota(root / ""), 2U);
}

TEST(CpuQuota, Version2IsFoundWhereItIsMounted) {
  const Folder root;
  root.write("proc/self/cgroup", "0::/pod/job\n");
  root.write("proc/self/mountinfo", "1 0 0:1 /pod /sys/fs/cgroup/unified rw - cgroup2 none rw\n");
  root.write("sys/fs/cgroup/unified/job/cpu.max", "600000 100000\n");
  EXPECT_EQ(detail::cpu_quota(root / ""), 6U);
}

TEST(UsableMemory, IsTheSmallestLimitOfAJobsGroupAndItsParents) {
  const Folder root;
  root.write("proc/self/cgroup", "0::/slurm/job7/step0\n");
  root.write("sys/fs/cgroup/slurm/job7/step0/memory.max", "max\n");
  root.write("sys/fs/cgroup/slurm/job8/memory.max", "1000\n");
  EXPECT_GT(detail::usable_memory(root / ""), 100'000'000U);
  root.write("sys/fs/cgroup/slurm/job7/memory.max", "16000000\n");
  EXPECT_EQ(detail::usable_memory(root / ""), 16'000'000U);
  root.write("sys/fs/cgroup/slurm/memory.high", "8000000\n");
  EXPECT_EQ(detail::usable_memory(root / ""), 8'000'000U);
}

TEST(UsableMemory, Version1HasATreeOfItsOwnForMemory) {
  const Folder root;
  root.write("proc/self/cgroup", "5:memory:/slurm/job7\n4:cpu,cpuacct:/other\n");
  root.write("proc/self/mountinfo", "1 0 0:1 /slurm /mnt/memory rw - cgroup c rw,memory\n");
  root.write("mnt/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("mnt/memory/job7/memory.limit_in_bytes", "16000000\n");
  EXPECT_EQ(detail::usable_memory(root / ""), 16'000'000U);
}

}  // namespace
}  // namespace planeflow::test
