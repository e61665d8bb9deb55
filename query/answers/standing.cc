#include "query/answers/standing.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/containers.h"
#include "base/text.h"
#include "db/model/run.h"
#include "query/answers/wording.h"

namespace kerneldb::query {

std::optional<double> RatioToLeader(const store::Result& run, const store::Result& leader) {
  if (const auto paired = PairedRatioOf(run.seat, leader.seat)) return paired->value;
  return leader.value > 0 ? std::optional(*run.value / *leader.value) : std::nullopt;
}

std::optional<double> TimesAsFast(const store::Result& run, const store::Result& other) {
  if (!(run.value > 0) || !(other.value > 0)) return std::nullopt;
  const bool is_rate = BetterFor(run.unit.value_or("")) == Better::kHigher;
  return is_rate ? *run.value / *other.value : *other.value / *run.value;
}

Venue Venue::Of(const store::Result& run) {
  return {MachineOf(run),
          run.protocol_digest,
          {run.metric.value_or(""), run.statistic.value_or(""), run.unit.value_or("")}};
}

std::string ReadingOrder(const store::Result& run) {
  return NaturalKey(fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}\n", run.problem.value_or("~"),
                                run.operation, MachineOf(run), run.protocol, run.dtype.value_or(""),
                                run.workload, run.scalars)) +
         run.workload_digest;
}

std::vector<UnsettledTie> UnsettledTies(std::span<const store::Result> group) {
  std::vector<UnsettledTie> ties;
  for (const auto tie : Stretches(group, [](auto& a, auto& b) { return a.rank == b.rank; })) {
    const store::Result& best = tie.front();
    const bool sat_together = best.sitting && std::ranges::all_of(tie, [&](const auto& run) {
                                return run.sitting == best.sitting;
                              });
    const bool can_be_rerun =
        std::ranges::all_of(tie, [](const auto& run) { return run.source == kOwnSource; });
    if (tie.size() < 2 || sat_together || !can_be_rerun) continue;

    UnsettledTie& unsettled = ties.emplace_back();
    unsettled.sentence = fmt::format(
        "{} tie because they were not timed together. To settle it:",
        tie.size() == 2 ? best.implementation + " and " + tie[1].implementation
                        : fmt::format("The {} entrants of rank {}", tie.size(), *best.rank));
    unsettled.command = {"kerneldb", "rerun"};
    for (const store::Result& run : tie) unsettled.command.push_back(run.run_id);
  }
  return ties;
}

}  // namespace kerneldb::query
