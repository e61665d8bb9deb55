#include "engine/profile/counters.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cerrno>

#include "base/process.h"

namespace kerneldb::engine {
namespace {

constexpr std::pair<const char*, perf_hw_id> kHardwareEvents[] = {
    {"cycles", PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS},
    {"cache references", PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache misses", PERF_COUNT_HW_CACHE_MISSES},
    {"branch misses", PERF_COUNT_HW_BRANCH_MISSES}};

// With more events than counters each has its turns, and is scaled up to the whole time.
double CountOf(const Descriptor& event) {
  struct {
    uint64_t count, enabled, running;
  } reading = {};
  if (read(event.get(), &reading, sizeof reading) < 0 || reading.running == 0) return 0;
  return 1.0 * reading.count * reading.enabled / reading.running;
}

}  // namespace

HardwareCounters::HardwareCounters(pid_t process) {
  const std::vector<pid_t> threads = ThreadsOf(process);
  for (const auto& [name, id] : kHardwareEvents) {
    perf_event_attr event = {};
    event.size = sizeof event;
    event.type = PERF_TYPE_HARDWARE;
    event.config = id;
    event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    event.inherit = event.exclude_kernel = event.exclude_hv = 1;
    std::vector<Descriptor>& opened = events_.emplace_back();
    for (const pid_t thread : threads) {
      const int number = syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
      if (number < 0) error_ = errno;
      opened.emplace_back(number);
    }
  }
}

void HardwareCounters::AddTo(Profile& profile, double calls) const {
  std::vector<double> totals;
  for (const std::vector<Descriptor>& kind : events_) {
    double total = 0;
    for (const Descriptor& event : kind) total += CountOf(event);
    if (total > 0) {
      profile.counters.push_back({kHardwareEvents[totals.size()].first, total / calls});
    }
    totals.push_back(total);
  }
  if (totals[0] > 0 && totals[1] > 0) {
    profile.counters.push_back({"instructions per cycle", totals[1] / totals[0]});
  }
  if (!profile.counters.empty()) return;
  profile.remarks.emplace_back(
      error_ == EACCES || error_ == EPERM
          ? "There are no hardware counters: this user may not read them. Set "
            "kernel.perf_event_paranoid to 2, or give a container CAP_PERFMON."
          : "There are no hardware counters: this machine offers none, as is usual for a virtual "
            "one.");
}

}  // namespace kerneldb::engine
