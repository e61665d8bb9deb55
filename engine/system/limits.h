// The processors and memory that this process may really use: affinity and cgroups (v1 and v2).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/system/files.h"

namespace kerneldb::engine {

struct Limits {
  int cores = 1;
  bool has_cpu_quota = false;  // The cgroup allows less time than the affinity mask would.
  int64_t memory_bytes = 0;
  int64_t free_bytes = 0;  // Counting the file cache that can be given up.
};

// `root` stands for "/", and `cpus` for the size of the affinity mask.
Limits ReadLimits(const Path& root, int cpus);
Limits CurrentLimits();

// The affinity mask.
std::vector<int> AllowedCpus();
// `count` of those, from the current one on, and on separate physical cores as far as possible.
std::vector<int> ChooseCpus(int count);

// "8.59 GB"
std::string FormatBytes(double bytes);

}  // namespace kerneldb::engine
