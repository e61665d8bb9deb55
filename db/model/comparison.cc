#include "db/model/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kerneldb {
namespace {

std::optional<int64_t> StatisticOf(const Timing& timing, std::string_view name) {
  if (name == "median") return timing.median;
  if (name == "mean") return timing.mean;
  if (name == "p05") return timing.p05;
  if (name == "p95") return timing.p95;
  if (name == "minimum" || name == "min") return timing.minimum;
  if (name == "maximum" || name == "max") return timing.maximum;
  return std::nullopt;
}

}  // namespace

Primary PrimaryOf(const RunSpec& spec) {
  static const std::vector<Measurement> kNone;
  const auto& measurements = spec.measurements ? *spec.measurements : kNone;
  if (!spec.timing) {
    if (measurements.empty()) return {};
    const Measurement& first = measurements.front();
    return {Metric{first.metric, first.statistic, first.unit}, first.value};
  }

  const Metric metric{"latency", spec.timing->primary_statistic, "ns"};
  const std::optional<double> rounded = StatisticOf(*spec.timing, metric.statistic);
  for (const Measurement& m : measurements) {
    const bool agrees = !rounded || std::abs(m.value - *rounded) <= 0.5;
    if (agrees && Metric{m.metric, m.statistic, m.unit} == metric) return {metric, m.value};
  }
  return {metric, rounded};
}

Digest ComparisonKey(const RunSpec& spec, const Digest& operation, const Digest& correctness) {
  const std::optional<Metric> metric = PrimaryOf(spec).metric;
  const std::string metric_text =
      metric ? fmt::format("{}:{}:{}", metric->name, metric->statistic, metric->unit) : "none";
  return Digest::Of(fmt::format(
      R"({{"correctness":"{}","environment":"{}","metric":{},"operation":"{}","protocol":"{}",)"
      R"("v":1,"workload":"{}"}})",
      correctness.Text(), spec.environment.Text(), CanonicalString(metric_text), operation.Text(),
      spec.protocol.Text(), spec.workload.Text()));
}

std::optional<double> NanosecondsPer(std::string_view unit) {
  if (unit == "ns") return 1;
  if (unit == "us") return 1e3;
  if (unit == "ms") return 1e6;
  if (unit == "s") return 1e9;
  return std::nullopt;
}

Better BetterFor(std::string_view unit) {
  constexpr std::string_view kRateEndings[] = {"_per_s", "_per_sec", "_per_second", "b_s",
                                               "flop_s", "ops",      "bps",         "hz"};
  if (NanosecondsPer(unit)) return Better::kLower;
  const bool is_rate =
      std::ranges::any_of(kRateEndings, [&](auto ending) { return unit.ends_with(ending); });
  return is_rate ? Better::kHigher : Better::kNeither;
}

}  // namespace kerneldb
