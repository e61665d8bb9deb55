#include "base/machine.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "base/confinement.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

namespace kerneldb {

std::optional<std::string> EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || Trim(value).empty()) return std::nullopt;
  return value;
}

std::string ReadSetting(const Path& path) {
  return std::string(Trim(TryReadFile(path).value_or("")));
}

std::string FieldOf(std::string_view lines, std::string_view name) {
  for (const std::string& line : Split(lines, '\n')) {
    if (!line.starts_with(name)) continue;
    const std::string_view rest = std::string_view(line).substr(name.size());
    const std::string_view value = Trim(rest);
    if (value.starts_with(':') || value.starts_with('=')) return std::string(Trim(value.substr(1)));
    // Only a number follows a bare space, or "model" would match "model name : ...".
    if (rest.starts_with(' ') && LeadingInteger(value)) return std::string(value);
  }
  return "";
}

std::optional<int64_t> LeadingInteger(std::string_view text) {
  int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return {};
  return value;
}

std::vector<int> AllowedCpus() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return {0};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

namespace {

// Names the physical core.
std::string SiblingsOf(int cpu) {
  return ReadSetting(
      fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
}

}  // namespace

std::vector<int> ChooseCpus(int count) {
  std::vector<int> cpus = AllowedCpus();
  std::ranges::rotate(cpus, std::ranges::find(cpus, sched_getcpu()));
  std::map<std::string, int> taken_on_core;
  std::map<int, int> turn;
  for (const int cpu : cpus) turn[cpu] = taken_on_core[SiblingsOf(cpu)]++;
  std::ranges::stable_sort(cpus, {}, [&](int cpu) { return turn[cpu]; });
  cpus.resize(std::min<size_t>(count, cpus.size()));
  return cpus;
}

std::vector<std::vector<int>> DivideCpus(int count, int width) {
  std::vector<std::pair<int64_t, int>> by_core;
  for (const int cpu : AllowedCpus()) {
    by_core.emplace_back(LeadingInteger(SiblingsOf(cpu)).value_or(cpu), cpu);
  }
  std::ranges::sort(by_core);
  std::vector<std::vector<int>> sets(count);
  for (int i = 0; i < count * width; ++i) sets[i / width].push_back(by_core.at(i).second);
  return sets;
}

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

// The quota is read once, but a process may be given fewer processors as it goes.
int ParallelWidth() {
  static const int kCores = CurrentLimits().cores;
  return std::min<int>(kCores, AllowedCpus().size());
}

void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) {
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr first;
  const auto work = [&] {
    try {
      for (int64_t i = next++; i < count && !failed; i = next++) {
        ThrowIfInterrupted();
        task(i);
      }
    } catch (...) {
      if (!failed.exchange(true)) first = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (int i = 1; i < std::min<int64_t>(count, ParallelWidth()); ++i) helpers.emplace_back(work);
    work();
  }
  if (first) std::rethrow_exception(first);
}

void ParallelForPieces(int64_t count, int64_t size,
                       const std::function<void(int64_t, int64_t)>& task) {
  ParallelFor((count + size - 1) / size,
              [&](int64_t piece) { task(piece * size, std::min(count, (piece + 1) * size)); });
}

void OnEachCpu(std::span<const int> cpus, const std::function<void(int)>& task) {
  std::vector<std::jthread> threads;
  threads.reserve(cpus.size());
  for (size_t i = 0; i < cpus.size(); ++i) {
    threads.emplace_back([&, i] {
      ConfineTo(cpus.subspan(i, 1));
      task(i);
    });
  }
}

}  // namespace kerneldb
