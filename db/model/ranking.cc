#include "db/model/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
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

// The 95% interval, but at least ±1%.
std::array<double, 2> WidenedInterval(const Entry& entry) {
  const double value = *entry.value;
  const double least = kLeastDifference * std::abs(value);
  const auto [low, high] = entry.interval.value_or(std::array{value, value});
  return {std::min(low, value - least), std::max(high, value + least)};
}

bool Overlap(const Entry& a, const Entry& b) {
  if (a.source_native || b.source_native) return false;
  const auto [a_low, a_high] = WidenedInterval(a);
  const auto [b_low, b_high] = WidenedInterval(b);
  return a_low <= b_high && b_low <= a_high;
}

// Returns an entry's time over that of its sitting's shared seat, if it has one.
std::optional<double> LevelInSitting(const Entry& entry) {
  if (!entry.seat || entry.better != Better::kLower) return std::nullopt;
  if (entry.seat->number == kSharedSeat) return 1;
  const auto ratio = RatioBetween(*entry.seat, {entry.seat->sitting, kSharedSeat});
  return ratio ? std::optional(ratio->value) : std::nullopt;
}

Estimate RatioInSitting(const Entry& a, const Entry& b) {
  return RatioBetween(*a.seat, *b.seat).value_or(Estimate{1, 1, 1});
}

// Two neighbours' own ratio is more precise than their levels, and so has the last word.
void PutFastestFirst(Entries& sitting) {
  std::ranges::sort(sitting, {}, [](const Entry* entry) {
    return std::pair(LevelInSitting(*entry), entry->digest);
  });
  for (size_t next = 1; next < sitting.size(); ++next) {
    for (size_t i = next; i > 0 && RatioInSitting(*sitting[i], *sitting[i - 1]).value < 1; --i) {
      std::swap(sitting[i], sitting[i - 1]);
    }
  }
}

// Entries that share a rank whatever else is in their group: those that their sitting does not tell
// apart, or one that has no sitting.
struct Tier {
  Entries entries;   // The best first.
  double place = 0;  // The lower, the better.
  std::optional<std::string_view> sitting;
};

void AddTiersOfSitting(Entries& sitting, std::vector<Tier>& tiers) {
  PutFastestFirst(sitting);
  const Entry* best_of_tier = nullptr;
  double place = 0;
  for (Entry* entry : sitting) {
    if (best_of_tier == nullptr ||
        RatioInSitting(*entry, *best_of_tier).low > 1 + kLeastDifference) {
      best_of_tier = entry;
      // Drift may have given a slower entry the lower value, but the sitting's order holds.
      place = std::max(place, *entry->value);
      tiers.push_back({{}, place, entry->seat->sitting});
    }
    tiers.back().entries.push_back(entry);
  }
}

std::vector<Tier> TiersInOrder(Entries& entries) {
  std::ranges::sort(entries, {}, &Entry::digest);
  std::vector<Tier> tiers;
  std::map<std::string_view, Entries> sittings;
  for (Entry* entry : entries) {
    if (LevelInSitting(*entry)) {
      sittings[entry->seat->sitting].push_back(entry);
    } else {
      tiers.push_back({{entry}, entry->better == Better::kLower ? *entry->value : -*entry->value});
    }
  }
  for (auto& [name, sitting] : sittings) AddTiersOfSitting(sitting, tiers);
  std::ranges::stable_sort(tiers, {}, &Tier::place);
  return tiers;
}

// A tier joins the tie before it if it overlaps the best of that tie, unless its own sitting has
// put it behind one of them.
void RankGroup(Entries& entries) {
  int64_t rank = 0;
  const Entry* best_of_tie = nullptr;
  const Entry* previous = nullptr;
  std::set<std::string_view> sittings_in_tie;
  for (const Tier& tier : TiersInOrder(entries)) {
    const Entry* best = tier.entries.front();
    if (previous == nullptr || (tier.sitting && sittings_in_tie.contains(*tier.sitting)) ||
        (best->value != previous->value && !Overlap(*best, *best_of_tie))) {
      ++rank;
      best_of_tie = best;
      sittings_in_tie.clear();
    }
    if (tier.sitting) sittings_in_tie.insert(*tier.sitting);
    for (Entry* entry : tier.entries) entry->rank = rank;
    previous = best;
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
