#include "db/model/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "base/units.h"
#include "db/model/canonical_json.h"
#include "db/model/facts.h"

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

std::optional<Digest> ExperimentOf(const RunSpec& spec, const Record& implementation,
                                   const Record& environment) {
  const ImplementationFacts facts = ReadImplementation(implementation);
  const auto [metric, value] = PrimaryOf(spec);
  if (spec.status != Status::kPassed || !metric || !value || !facts.source) return std::nullopt;
  return Digest::Of(fmt::format("{} {} {} {} {} {}:{}:{}", facts.source->Hex(),
                                CanonicalString(facts.flags.value_or("")), spec.workload.Hex(),
                                spec.protocol.Hex(),
                                CanonicalString(ReadEnvironment(environment).hardware),
                                metric->name, metric->statistic, metric->unit));
}

Better BetterFor(std::string_view unit) {
  constexpr std::string_view kRateEndings[] = {"_per_s", "_per_sec", "_per_second", "b_s",
                                               "flop_s", "ops",      "bps",         "hz"};
  if (NanosecondsPer(unit)) return Better::kLower;
  const bool is_rate =
      std::ranges::any_of(kRateEndings, [&](auto ending) { return unit.ends_with(ending); });
  return is_rate ? Better::kHigher : Better::kNeither;
}

namespace {

using Entries = std::vector<Entry*>;

// Among one entrant's entries, a failure displaces all older ones, and any entry an older failure.
void MarkStanding(const Entries& entries) {
  for (Entry* entry : entries) {
    entry->standing = std::ranges::none_of(entries, [&](const Entry* other) {
      return std::tie(other->observed_at, other->digest) >
                 std::tie(entry->observed_at, entry->digest) &&
             !(other->passed && entry->passed);
    });
  }
}

// The 95% interval, but at least ±1%: samples taken in one sitting understate the real spread.
std::array<double, 2> WidenedInterval(const Entry& entry) {
  const double value = *entry.value;
  const double least = 0.01 * std::abs(value);
  const auto [low, high] = entry.interval.value_or(std::array{value, value});
  return {std::min(low, value - least), std::max(high, value + least)};
}

bool Overlap(const Entry& a, const Entry& b) {
  if (a.source_native || b.source_native) return false;
  const auto [a_low, a_high] = WidenedInterval(a);
  const auto [b_low, b_high] = WidenedInterval(b);
  return a_low <= b_high && b_low <= a_high;
}

void RankGroup(Entries& entries) {
  std::ranges::sort(entries, {}, [](const Entry* entry) {
    return std::pair(entry->better == Better::kLower ? *entry->value : -*entry->value,
                     entry->digest);
  });
  int64_t rank = 0;
  const Entry* best_of_tie = nullptr;
  const Entry* previous = nullptr;
  for (Entry* entry : entries) {
    if (previous == nullptr ||
        (entry->value != previous->value && !Overlap(*entry, *best_of_tie))) {
      ++rank;
      best_of_tie = entry;
    }
    entry->rank = rank;
    previous = entry;
  }
}

}  // namespace

void Rank(std::span<Entry> entries) {
  std::map<int64_t, Entries> by_entrant;
  for (Entry& entry : entries) by_entrant[entry.entrant].push_back(&entry);
  for (const auto& [entrant, own] : by_entrant) MarkStanding(own);

  std::map<int64_t, Entries> by_group;
  for (Entry& entry : entries) {
    entry.rank.reset();
    if (entry.standing && entry.passed && entry.value && entry.better != Better::kNeither) {
      by_group[entry.group].push_back(&entry);
    }
  }
  for (auto& [group, ranked] : by_group) RankGroup(ranked);
}

}  // namespace kerneldb
