#include "engine/system/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "engine/system/settings.h"

namespace kerneldb::engine {
namespace {

struct Schedstat {
  long long running = 0;
  long long queued = 0;
};

Schedstat ReadSchedstat(const Path& thread) {
  Schedstat times;
  std::sscanf(ReadSetting(thread / "schedstat").c_str(), "%lld %lld", &times.running,
              &times.queued);
  return times;
}

}  // namespace

SchedulerTimes::SchedulerTimes(pid_t process) {
  queued_by_thread_[""] = ReadSchedstat("/proc/thread-self").queued;
  std::error_code gone;
  for (const Path& thread :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process), gone)) {
    const Schedstat times = ReadSchedstat(thread);
    queued_by_thread_[thread.filename()] = times.queued;
    if (thread.filename() == std::to_string(process)) running_ = times.running;
  }
}

int64_t SchedulerTimes::QueuedSince(const SchedulerTimes& earlier) const {
  int64_t total = 0;
  for (const auto& [thread, queued] : queued_by_thread_) {
    const auto before = earlier.queued_by_thread_.find(thread);
    total += std::max<int64_t>(
        0, queued - (before == earlier.queued_by_thread_.end() ? 0 : before->second));
  }
  return total;
}

}  // namespace kerneldb::engine
