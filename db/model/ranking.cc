#include "db/model/ranking.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

namespace kerneldb {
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
