#include "engine/measure/yardstick_log.h"

#include <algorithm>
#include <numeric>

#include "base/time.h"

namespace kerneldb::engine {

namespace {

// One way for the whole sitting. The best of several in each pass would be the luckiest too, and
// would read a tenth above what a long read sustains.
size_t BestWayToRead(std::span<const YardstickPass> passes) {
  std::vector<double> medians;
  for (size_t way = 0; way < passes.front().bandwidths.size(); ++way) {
    std::vector<double> speeds;
    for (const YardstickPass& pass : passes) speeds.push_back(pass.bandwidths[way]);
    medians.push_back(Median(speeds));
  }
  return std::ranges::max_element(medians) - medians.begin();
}

}  // namespace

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
  const size_t way = BestWayToRead(passes);
  std::vector<double> bytes, flops;
  for (size_t i = 0; i < samples.nanoseconds.size(); ++i) {
    const auto next = std::ranges::lower_bound(passes, samples.ends[i], {}, &YardstickPass::ended);
    const YardstickPass& before = next == passes.begin() ? *next : next[-1];
    const YardstickPass& after = next == passes.end() ? before : *next;
    const double time = samples.nanoseconds[i];
    bytes.push_back(time * std::midpoint(before.bandwidths[way], after.bandwidths[way]));
    flops.push_back(time *
                    std::midpoint(before.speeds.flops_per_second, after.speeds.flops_per_second));
  }
  const double time = Median(samples.nanoseconds);
  return {.bytes_per_second = Median(bytes) / time, .flops_per_second = Median(flops) / time};
}

}  // namespace kerneldb::engine
