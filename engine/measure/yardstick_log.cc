#include "engine/measure/yardstick_log.h"

#include <algorithm>

#include "base/time.h"

namespace kerneldb::engine {

YardstickLog::YardstickLog(Device& device) : device_(device) {
  constexpr double kFreshSeconds = 2;
  for (const YardstickPass& pass : device.LatestPasses()) {
    if (Seconds() - pass.ended < kFreshSeconds) Note(pass);
  }
}

bool YardstickLog::TimeIfDue() {
  if (!device_.has_yardstick() || Seconds() < due_) return false;
  Note(device_.TimeYardstick());
  return true;
}

std::optional<YardstickPass> YardstickLog::Finish() {
  if (!device_.has_yardstick()) return std::nullopt;
  while (passes_.size() < kFewestYardstickPasses) Note(device_.TimeYardstick());
  std::vector<double> memory, arithmetic;
  Ceilings best;
  for (const YardstickPass& pass : passes_) {
    memory.push_back(pass.times.memory_ns);
    arithmetic.push_back(pass.times.arithmetic_ns);
    best.RaiseTo(pass.speeds);
  }
  return YardstickPass{{Median(memory), Median(arithmetic)}, best};
}

void YardstickLog::Note(const YardstickPass& pass) {
  constexpr double kShareOfTime = 0.04;
  passes_.push_back(pass);
  due_ = pass.began + (pass.ended - pass.began) / kShareOfTime;
}

Ceilings CeilingsDuring(const Samples& samples, std::span<const YardstickPass> passes) {
  std::vector<double> bytes, flops;
  for (size_t i = 0; i < samples.nanoseconds.size(); ++i) {
    const auto next = std::ranges::lower_bound(passes, samples.ends[i], {}, &YardstickPass::ended);
    // A disturbance can only slow a pass, so the better of the two is the truer.
    Ceilings around;
    if (next != passes.begin()) around.RaiseTo(next[-1].speeds);
    if (next != passes.end()) around.RaiseTo(next->speeds);
    bytes.push_back(around.bytes_per_second * samples.nanoseconds[i]);
    flops.push_back(around.flops_per_second * samples.nanoseconds[i]);
  }
  const double time = Median(samples.nanoseconds);
  return {.bytes_per_second = Median(bytes) / time, .flops_per_second = Median(flops) / time};
}

}  // namespace kerneldb::engine
