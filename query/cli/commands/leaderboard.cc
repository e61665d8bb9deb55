#include <fmt/core.h>

#include "base/units.h"
#include "db/store/results.h"
#include "query/answers/standing.h"
#include "query/answers/wording.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"

namespace kerneldb::query {
namespace {

void AddGroupHeading(Table& table, const store::Result& r, bool is_new_operation) {
  table.AddHeading("");
  if (is_new_operation) table.AddHeading(OperationOf(r));
  const std::string workload = r.workload.empty() ? "" : r.workload + " · ";
  table.AddHeading(MachineOf(r), Style::kPlain);
  table.AddHeading(fmt::format("{}{} · {}", workload, r.statistic.value_or(""), r.protocol),
                   Style::kDim);
}

Exit Leaderboard(const Invocation& invocation) {
  const Filter filter = ReadFilter(invocation);
  const store::Database database = invocation.OpenDatabase();
  std::vector<store::Result> group;  // The rows so far of the one in hand.
  store::Result leader;              // Asked for apart, since the filter may leave it out.
  const auto ratio = [&](const store::Result& r) { return RatioToLeader(r, leader); };
  const ShownColumn shown_ratio = {{"ratio", Fit::kKeep, true}, [&](const store::Result& r) {
                                     return ratio(r) ? FormatRatio(*ratio(r)) : "";
                                   }};
  ResultTable runs(invocation.format(),
                   {shown::Rank(), shown::Implementation(), shown::Time(), shown::Uncertainty(),
                    shown_ratio, shown::RunId(Fit::kDrop), shown::Observed(), shown::Remark()},
                   {"ratio"});
  store::ForEachResult(database, store::Listing::kRanked, filter, [&](const store::Result& r) {
    if (r.group_row != leader.group_row) {
      runs.AddUnsettledTies(std::exchange(group, {}), invocation.Text("db"));
      AddGroupHeading(runs.table(), r,
                      r.operation != leader.operation || r.problem != leader.problem);
      leader = store::LeaderOf(database, r).value_or(r);
    }
    runs.Add(r, {ratio(r)});
    group.push_back(r);
  });
  runs.AddUnsettledTies(group, invocation.Text("db"));
  runs.Print("No ranked runs.");
  return Exit::kDone;
}

const Registration kLeaderboard({
    .name = "leaderboard",
    .purpose = Purpose::kAsk,
    .summary = "Show each comparison group's ranks, and each entry's ratio to the leader",
    .details =
        "Runs are ranked only against those with the same workload, protocol and environment.",
    .example = "kerneldb leaderboard --op level1/48",
    .flags = FilterFlags(),
    .run = Leaderboard,
});

}  // namespace
}  // namespace kerneldb::query
