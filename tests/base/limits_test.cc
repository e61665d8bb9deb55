#include <gtest/gtest.h>

#include <map>

#include "base/files.h"
#include "base/machine.h"

namespace kerneldb {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;

// On a host of 64 processors and 256 GiB, of which 200 are available.
Limits LimitsWith(std::map<std::string, std::string> files) {
  files["proc/meminfo"] = "MemTotal: 268435456 kB\nMemFree: 1 kB\nMemAvailable: 209715200 kB\n";
  const TemporaryFolder root;
  for (const auto& [name, text] : files) {
    create_directories((root.path() / name).parent_path());
    ReplaceFile(root.path() / name, text);
  }
  return ReadLimits(root.path(), 64);
}

TEST(Limits, WithoutLimitsTheHostCounts) {
  const Limits limits = LimitsWith({{"proc/self/cgroup", "0::/\n"},
                                    {"sys/fs/cgroup/cpu.max", "max 100000\n"},
                                    {"sys/fs/cgroup/memory.max", "max\n"}});
  EXPECT_EQ(limits.cores, 64);
  EXPECT_FALSE(limits.has_cpu_quota);
  EXPECT_EQ(limits.memory_bytes, 256 * kGiB);
  EXPECT_EQ(limits.free_bytes, 200 * kGiB);
}

TEST(Limits, TheTightestAncestorOfAVersion2CgroupCounts) {
  const Limits limits =
      LimitsWith({{"proc/self/cgroup", "0::/job:7/step\n"},
                  {"sys/fs/cgroup/job:7/cpu.max", "250000 100000\n"},
                  {"sys/fs/cgroup/job:7/memory.max", "8589934592\n"},
                  {"sys/fs/cgroup/job:7/memory.current", "3221225472\n"},
                  {"sys/fs/cgroup/job:7/memory.stat", "inactive_file 1073741824\n"},
                  {"sys/fs/cgroup/job:7/step/cpu.max", "800000 100000\n"}});
  EXPECT_EQ(limits.cores, 2);
  EXPECT_TRUE(limits.has_cpu_quota);
  EXPECT_EQ(limits.memory_bytes, 8 * kGiB);
  EXPECT_EQ(limits.free_bytes, 6 * kGiB);
}

TEST(Limits, AContainerSeesItsVersion1CgroupAtTheRoot) {
  const Limits limits =
      LimitsWith({{"proc/self/cgroup", "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n"},
                  {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n"},
                  {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                  {"sys/fs/cgroup/memory/memory.limit_in_bytes", "2147483648\n"}});
  EXPECT_EQ(limits.cores, 1);
  EXPECT_EQ(limits.memory_bytes, 2 * kGiB);
}

}  // namespace
}  // namespace kerneldb
