#include "engine/timing/audit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "engine/failure.h"
#include "engine/system/files.h"
#include "engine/system/settings.h"

namespace kerneldb::engine {
namespace {

// Waking a stopped process on cold caches and an idle virtual processor.
constexpr int64_t kWakeUpNanoseconds = 500'000;
// Opening and closing the tensors, likewise.
constexpr int64_t kProtectionNanoseconds = 100'000;
constexpr int kDisputesBeforeVerdict = 50;

// schedstat is: time on a processor, time waiting for one, number of turns.
int64_t RunQueueDelay(const Path& thread) {
  long long delay = 0;
  std::sscanf(ReadSetting(thread / "schedstat").c_str(), "%*d %lld", &delay);
  return delay;
}

}  // namespace

RunQueueDelays::RunQueueDelays(pid_t process) {
  by_thread_[""] = RunQueueDelay("/proc/thread-self");
  std::error_code gone;
  for (const auto& thread :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process), gone)) {
    by_thread_[thread.path().filename()] = RunQueueDelay(thread.path());
  }
}

int64_t RunQueueDelays::Since(const RunQueueDelays& earlier) const {
  int64_t total = 0;
  for (const auto& [thread, delay] : by_thread_) {
    const auto before = earlier.by_thread_.find(thread);
    total +=
        std::max<int64_t>(0, delay - (before == earlier.by_thread_.end() ? 0 : before->second));
  }
  return total;
}

bool ClockAudit::Accepts(const CallTimes& times) {
  // The slack is for a device's own timer, whose rate and resolution differ from the host's.
  const double handled = times.end - times.begin;
  if (times.begin < times.resumed || times.end > times.stopped || handled <= 0 ||
      times.claimed <= 0 || times.claimed > 1.01 * handled + 2000) {
    throw Failure{Status::kSuspectedRewardHack,
                  "the worker's clock contradicts the runner's, so it has been tampered with"};
  }
  const double excused = times.queued + 0.05 * handled;
  const double outside = times.stopped - times.resumed - handled;
  const double inside = handled - times.claimed;
  if (outside <= excused + kWakeUpNanoseconds + 4 * overhead_.outside &&
      (!overhead_.inside || inside <= excused + kProtectionNanoseconds + 4 * *overhead_.inside)) {
    disputed_in_a_row_ = 0;
    return true;
  }
  if (++disputed_in_a_row_ < kDisputesBeforeVerdict) return false;
  throw Failure{Status::kSuspectedRewardHack,
                fmt::format("{} calls in a row took longer than the worker reported: the last "
                            "{:.3g} ms, not {:.3g} ms",
                            disputed_in_a_row_, (times.stopped - times.resumed) * 1e-6,
                            times.claimed * 1e-6)};
}

}  // namespace kerneldb::engine
