#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "db/store/results.h"
#include "query/answers/standing.h"
#include "query/answers/wording.h"
#include "query/report/chart.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {

std::string ResultText(const store::Result& run) {
  return run.passed() ? OutcomeOf(run) : WithSpaces(run.status);
}

std::string WithSpaces(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string BetterText(const store::Result& run) {
  if (!run.metric) return "";
  const Better better = BetterFor(run.unit.value_or(""));
  return WithSpaces(fmt::format("{} {}{}", run.statistic.value_or(""), *run.metric,
                                better == Better::kLower    ? ", lower is better"
                                : better == Better::kHigher ? ", higher is better"
                                                            : ""));
}

View RunRow(const Site& site, const store::Result& run) {
  const char* remark = run.retracted    ? "retracted"
                       : run.trial      ? "trial"
                       : run.superseded ? "superseded"
                       : !run.standing  ? "replaced"
                                        : "";
  return {{"href", site.RunPath(run.run_id)},
          {"id", run.run_id},
          {"operation", run.operation},
          {"implementation", site.NameOf(run)},
          {"machine", MachineOf(run)},
          {"result", ResultText(run)},
          {"uncertainty", UncertaintyOf(run)},
          {"rank", run.rank ? std::to_string(*run.rank) : ""},
          {"leads", run.rank == 1},
          {"failed", !run.passed()},
          {"stale", run.stale && *remark == '\0'},
          {"remark", remark},
          {"observed", FormatDate(run.observed)}};
}

View LeaderboardTable(const Site& site, const Runs& leaderboard, const store::Result* leader,
                      std::string_view current_run_id) {
  // A bar means something only beside another.
  const bool has_bars = leaderboard.size() > 1 && leaderboard[1]->rank;
  double longest = 0;
  for (const store::Result* run : leaderboard) {
    if (run->rank) longest = std::max({longest, *run->value, run->ci_high.value_or(0)});
  }
  const auto place = [&](double value) {
    return Place(std::clamp(100 * value / longest, 0.0, 100.0));
  };
  Views rows;
  for (const store::Result* run : leaderboard) {
    View& row = rows.emplace_back(RunRow(site, *run));
    row.emplace_back("current", run->run_id == current_run_id);
    if (!run->rank || longest <= 0) continue;
    const std::optional<double> ratio =
        leader != nullptr ? RatioToLeader(*run, *leader) : std::nullopt;
    if (ratio && (has_bars || run->run_row != leader->run_row)) {
      row.emplace_back("ratio", FormatRatio(*ratio));
    }
    if (!has_bars) continue;
    row.emplace_back("bar", place(*run->value));
    if (run->ci_low && run->ci_high) {
      row.emplace_back("interval",
                       View{{"low", place(*run->ci_low)}, {"high", place(*run->ci_high)}});
    }
  }
  View table;
  table.emplace_back("rows", std::move(rows));
  return table;
}

View RunList(const Site& site, const Runs& runs, const char* detail_title,
             const std::function<std::string(const store::Result&)>& detail_of) {
  constexpr size_t kMostUnfolded = 20;
  Views rows;
  bool has_details = false;
  for (const store::Result* run : runs) {
    std::string detail = detail_of(*run);
    has_details |= !detail.empty();
    rows.emplace_back(RunRow(site, *run)).emplace_back("detail", std::move(detail));
  }
  View list = {{"count", Count(std::ssize(runs), "run")},
               {"are_few", runs.size() <= kMostUnfolded},
               {"detail_title", has_details ? detail_title : ""}};
  list.emplace_back("runs", std::move(rows));
  return list;
}

}  // namespace kerneldb::query::report
