#include "engine/system/cpus.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <string>

#include "engine/system/settings.h"

namespace kerneldb::engine {

std::vector<int> AllowedCpus() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return {0};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> ChooseCpus(int count) {
  std::vector<int> cpus = AllowedCpus();
  std::ranges::rotate(cpus, std::ranges::find(cpus, sched_getcpu()));
  std::map<std::string, int> taken_on_core;
  std::map<int, int> turn;
  for (const int cpu : cpus) {
    turn[cpu] = taken_on_core[ReadSetting(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu))]++;
  }
  std::ranges::stable_sort(cpus, {}, [&](int cpu) { return turn[cpu]; });
  cpus.resize(std::min<size_t>(count, cpus.size()));
  return cpus;
}

void ConfineTo(std::span<const int> cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

}  // namespace kerneldb::engine
