// The processors and memory that this process may really use: affinity and cgroups (v1 and v2).
#pragma once

#include <cstdint>
#include <string>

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

// Throws an Error that names `what` and the remedy, if it does not fit.
void RequireRoom(const std::string& what, double bytes, int64_t free_bytes,
                 const char* memory = "memory");

}  // namespace kerneldb::engine
