#include <fmt/core.h>

#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"
#include "db/store/results.h"
#include "query/answers/standing.h"
#include "query/answers/wording.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"

namespace kerneldb::query {
namespace {

class LeaderboardTable {
 public:
  LeaderboardTable(const Invocation& invocation, const store::Database& database)
      : invocation_(invocation),
        database_(database),
        runs_(
            invocation.format(),
            {shown::Rank(), shown::Implementation(Fit::kName), shown::Time(), shown::Uncertainty(),
             ShownRatio(), shown::RunId(Fit::kDrop), shown::Observed(), shown::Remark()},
            {"ratio"}) {}

  void AddOperation(std::vector<store::Result> ranked) {
    if (ranked.empty()) return;
    SortBy(ranked, [](const store::Result& run) {
      return std::tuple(run.hardware, run.host, NaturalKey(run.workload + run.scalars),
                        run.comparison_key);
    });
    const std::span<const store::Result> runs = ranked;
    WorkloadNames names;
    for (const store::Result& run : runs) names.Add(run);
    runs_.table().AddHeading("");
    runs_.table().AddHeading(OperationOf(runs.front()));
    const auto share_group = [](auto& a, auto& b) { return a.group_row == b.group_row; };
    for (const auto group : Stretches(runs, share_group)) {
      if (group.data() != runs.data()) runs_.table().AddHeading("");
      AddGroup(group, names.Of(group.front().workload_row, WorkloadNames::kWhole));
    }
  }

  void Print() { runs_.Print("No ranked runs."); }

 private:
  void AddGroup(std::span<const store::Result> group, const std::string& workload) {
    const store::Result& first = group.front();
    runs_.table().AddHeading(MachineOf(first), Style::kPlain);
    runs_.table().AddHeading(fmt::format("{}{}{} · {}", workload, workload.empty() ? "" : " · ",
                                         first.statistic.value_or(""), first.protocol),
                             Style::kDim);
    leader_ = store::LeaderOf(database_, first).value_or(first);
    for (const store::Result& run : group) runs_.Add(run, {RatioToLeader(run, leader_)});
    runs_.AddUnsettledTies(group, invocation_.Text("db"));
  }

  ShownColumn ShownRatio() {
    return {{"ratio", Fit::kKeep, true}, [this](const store::Result& run) {
              const std::optional<double> ratio = RatioToLeader(run, leader_);
              return ratio ? FormatRatio(*ratio) : "";
            }};
  }

  const Invocation& invocation_;
  const store::Database& database_;
  store::Result leader_;  // Asked for apart, since the filter may leave it out.
  ResultTable runs_;
};

Exit Leaderboard(const Invocation& invocation) {
  const Filter filter = ReadFilter(invocation);
  const store::Database database = invocation.OpenDatabase();
  LeaderboardTable table(invocation, database);
  std::vector<store::Result> operation;  // The rows so far of the one in hand.
  store::ForEachResult(database, store::Listing::kRanked, filter, [&](const store::Result& run) {
    if (!operation.empty() && OperationOf(run) != OperationOf(operation.front())) {
      table.AddOperation(std::exchange(operation, {}));
    }
    operation.push_back(run);
  });
  table.AddOperation(std::move(operation));
  table.Print();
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
