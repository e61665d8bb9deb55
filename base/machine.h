// What this process may use of the machine, and threads to use it with.
//
// A container or a batch job sees the whole host in /proc/cpuinfo and /proc/meminfo, but may use
// only a part. Everything that sizes work or names an environment must ask here instead.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace kerneldb {

// Returns nothing if the variable is unset or blank.
std::optional<std::string> EnvironmentVariable(const char* name);

// Returns the trimmed text of a file such as those in /proc and /sys, or "" if there is none.
std::string ReadSetting(const Path& path);
// Returns the first value of `name` in lines of "name: value", "name=value" or "name 123", or "".
std::string FieldOf(std::string_view lines, std::string_view name);
// Returns the number that `text` starts with, as in "123 kB".
std::optional<int64_t> LeadingInteger(std::string_view text);

// The tightest of the host's own size, the affinity mask, and the cgroups of either version.
struct Limits {
  int cores = 1;
  bool has_cpu_quota = false;  // The cgroup allows less time than the affinity mask would.
  int64_t memory_bytes = 0;
  int64_t free_bytes = 0;  // Counting the file cache that can be given up.
};

Limits CurrentLimits();
// `root` stands for "/" and `cpus` for the size of the affinity mask, so that tests can be a host.
Limits ReadLimits(const Path& root, int cpus);

// Returns the processors of the affinity mask.
std::vector<int> AllowedCpus();
// Returns `count` of those, from the current one on, on separate physical cores as far as possible.
std::vector<int> ChooseCpus(int count);
// Divides the first `count` × `width` of those into sets that share no physical core, if they can.
std::vector<std::vector<int>> DivideCpus(int count, int width);

// There is no pool of threads. None outlasts the call that starts it, so none can disturb a timing.

// Returns how many threads ParallelFor uses. It decides only how quickly the work is done.
int ParallelWidth();
// Runs task(0) to task(count − 1), and passes on the first exception, or Interrupted.
void ParallelFor(int64_t count, const std::function<void(int64_t)>& task);
// Cuts the range from 0 to `count` into pieces of `size`, and so runs task(begin, end) for each.
void ParallelForPieces(int64_t count, int64_t size,
                       const std::function<void(int64_t, int64_t)>& task);
// Runs each task(i), which must not throw, on a thread that is pinned to cpus[i].
void OnEachCpu(std::span<const int> cpus, const std::function<void(int)>& task);

}  // namespace kerneldb
