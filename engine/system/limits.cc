#include "engine/system/limits.h"

#include <algorithm>

#include "db/model/error.h"
#include "db/model/quantity.h"
#include "db/model/text.h"
#include "engine/system/cpus.h"
#include "engine/system/settings.h"

namespace kerneldb::engine {
namespace {

// The folders of this process's cgroup and its ancestors, any of which may set a limit. Those
// that a container does not mount simply have no files.
std::vector<Path> CgroupFolders(const Path& root, const std::string& controller) {
  std::vector<Path> folders;
  for (const std::string& line : Split(ReadSetting(root / "proc/self/cgroup"), '\n')) {
    const std::vector<std::string> fields = Split(line, ':');
    if (fields.size() < 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && std::ranges::count(Split(fields[1], ','), controller) == 0) continue;
    Path folder = root / "sys/fs/cgroup" / (unified ? "" : controller);
    folders.push_back(folder);
    const Path group = line.substr(fields[0].size() + fields[1].size() + 2);
    for (const Path& part : group.relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

std::optional<int64_t> FirstNumberIn(const Path& version2, const Path& version1) {
  const std::optional<int64_t> number = LeadingInteger(ReadSetting(version2));
  return number ? number : LeadingInteger(ReadSetting(version1));
}

void ApplyCpuQuota(const Path& folder, Limits& limits) {
  const int64_t quota = FirstNumberIn(folder / "cpu.max", folder / "cpu.cfs_quota_us").value_or(0);
  const std::vector<std::string> both = Split(ReadSetting(folder / "cpu.max"), ' ');
  const int64_t period =
      LeadingInteger(both.size() == 2 ? both[1] : ReadSetting(folder / "cpu.cfs_period_us"))
          .value_or(0);
  if (quota <= 0 || period <= 0 || quota >= period * limits.cores) return;
  // Rounded down: one thread more would be throttled in the middle of a sample.
  limits.cores = std::max<int64_t>(1, quota / period);
  limits.has_cpu_quota = true;
}

void ApplyMemoryLimit(const Path& folder, Limits& limits) {
  const auto limit = FirstNumberIn(folder / "memory.max", folder / "memory.limit_in_bytes");
  if (!limit) return;
  int64_t used =
      FirstNumberIn(folder / "memory.current", folder / "memory.usage_in_bytes").value_or(0);
  const std::string statistics = ReadSetting(folder / "memory.stat");
  for (const std::string list : {"inactive_file", "active_file"}) {
    const std::string total = FieldOf(statistics, "total_" + list);
    used -= LeadingInteger(total.empty() ? FieldOf(statistics, list) : total).value_or(0);
  }
  limits.memory_bytes = std::min(limits.memory_bytes, *limit);
  limits.free_bytes =
      std::clamp<int64_t>(*limit - std::max<int64_t>(used, 0), 0, limits.free_bytes);
}

}  // namespace

Limits ReadLimits(const Path& root, int cpus) {
  const std::string memory = ReadSetting(root / "proc/meminfo");
  Limits limits{.cores = cpus};
  limits.memory_bytes = 1024 * LeadingInteger(FieldOf(memory, "MemTotal")).value_or(0);
  limits.free_bytes = 1024 * LeadingInteger(FieldOf(memory, "MemAvailable")).value_or(0);
  for (const Path& folder : CgroupFolders(root, "cpu")) ApplyCpuQuota(folder, limits);
  for (const Path& folder : CgroupFolders(root, "memory")) ApplyMemoryLimit(folder, limits);
  return limits;
}

Limits CurrentLimits() { return ReadLimits("/", AllowedCpus().size()); }

void RequireRoom(const std::string& what, double bytes, int64_t free_bytes, const char* memory) {
  if (bytes <= free_bytes) return;
  throw Error(
      "{} needs at least {} of {} ({:.0f} bytes), but {} is free ({} bytes); use --size small, or "
      "lower a size with --set",
      what, FormatQuantity(bytes, "bytes"), memory, bytes, FormatQuantity(free_bytes, "bytes"),
      free_bytes);
}

}  // namespace kerneldb::engine
