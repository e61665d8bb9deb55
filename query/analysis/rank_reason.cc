#include "query/analysis/rank_reason.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/model/quantity.h"
#include "db/model/text.h"

namespace kerneldb::query {
namespace {

std::string WhyUnranked(const store::Result& run, std::span<const store::Result> group) {
  if (run.retracted) return "It is retracted.";
  if (run.trial) return "It is a trial, and trials never stand.";
  if (!run.passed()) return "Only runs that passed are ranked.";
  if (!run.value) return "It has no value to rank by.";
  if (run.standing) return "Its metric is neither a time nor a rate.";
  const auto newer = std::ranges::find(group, run.entrant_row, &store::Result::entrant_row);
  if (newer != group.end()) {
    return fmt::format("The newer run {} of this entrant stands in its place.", newer->run_id);
  }
  return "A newer run of this entrant failed.";
}

}  // namespace

std::string RankReason(const store::Result& run, std::span<const store::Result> group) {
  if (!run.rank) return WhyUnranked(run, group);
  if (group.size() <= 1) {
    return "It is the only ranked entrant on this workload, protocol and environment.";
  }

  const store::Result& leader = group.front();
  const int64_t ahead =
      std::ranges::count_if(group, [&](const auto& r) { return r.rank < run.rank; });
  const int64_t tied = std::ranges::count(group, run.rank, &store::Result::rank) - 1;
  std::string reason = fmt::format("None of the {} entrants ranks above it.", group.size());
  if (ahead > 0) {
    reason = fmt::format("{} of the {} entrants {} above it; the leader is {}, at {}.", ahead,
                         group.size(), ahead == 1 ? "ranks" : "rank", leader.implementation,
                         FormatQuantity(*leader.value, leader.unit.value_or("")));
  }
  if (tied > 0) {
    reason += fmt::format(
        " It ties with {}, because {}.", Count(tied, "other"),
        run.source_native
            ? "their values are equal"
            : "their 95% intervals, widened to at least ±1%, overlap that of the best of them");
  }
  return reason;
}

}  // namespace kerneldb::query
