#include "engine/measure/audit.h"

#include <fmt/core.h>

#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

// Waking a stopped process on cold caches and an idle virtual processor.
constexpr int64_t kWakeUpNanoseconds = 500'000;
// Opening and closing the tensors, likewise.
constexpr int64_t kProtectionNanoseconds = 100'000;
// Reading a request and writing its reply, on cold caches and in Python.
constexpr int64_t kUntimedWorkNanoseconds = 3'000'000;
constexpr int kDisputesBeforeVerdict = 50;

}  // namespace

bool ClockAudit::Accepts(const CallTimes& times) {
  // The slack is for a device's own timer, whose rate and resolution differ from the host's.
  const double handled = times.end - times.begin;
  if (times.begin < times.resumed || times.end > times.stopped || handled <= 0 ||
      times.claimed <= 0 || times.claimed > 1.01 * handled + 2000) {
    throw Failure{Status::kSuspectedRewardHack,
                  "the worker's clock contradicts the runner's, so it has been tampered with"};
  }
  if (!overhead_.inside || (CoversWallTime(times) && CoversProcessorTime(times))) {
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

bool ClockAudit::CoversWallTime(const CallTimes& times) const {
  const double handled = times.end - times.begin;
  const double excused = times.queued + 0.05 * handled;
  const double outside = times.stopped - times.resumed - handled;
  const double inside = handled - times.claimed;
  return outside <= excused + kWakeUpNanoseconds + 4 * overhead_.outside &&
         inside <= excused + kProtectionNanoseconds + 4 * *overhead_.inside;
}

// On a busy machine, waiting for a processor excuses much of the wall time, but none of this. Other
// threads do not count: those of a pool may spin for as long as the main one waits.
bool ClockAudit::CoversProcessorTime(const CallTimes& times) const {
  return times.running <= 1.1 * times.claimed + kUntimedWorkNanoseconds + 4 * *overhead_.inside;
}

}  // namespace kerneldb::engine
