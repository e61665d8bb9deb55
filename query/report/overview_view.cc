#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "query/answers/history.h"
#include "query/answers/verdict.h"
#include "query/answers/wording.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {
namespace {

constexpr size_t kMostInAside = 6;

using DatedViews = std::multimap<Time, View, std::greater<>>;

void AddEvent(const Site& site, const store::Result& about, const store::Observation& run,
              Verdict verdict, std::optional<double> before, std::optional<double> after,
              DatedViews& events) {
  const std::string figures = before && after
                                  ? fmt::format("{} → {}", FormatQuantity(*before, run.metric.unit),
                                                FormatQuantity(*after, run.metric.unit))
                              : run.passed() ? "passes again"
                                             : WithSpaces(std::string(StatusName(run.status)));
  events.emplace(run.observed, View{{"href", site.RunPath(run.digest.Short())},
                                    {"operation", about.operation},
                                    {"implementation", about.implementation},
                                    {"verdict", std::string(VerdictName(verdict))},
                                    {"figures", figures},
                                    {"observed", FormatDate(run.observed)}});
}

// Each series' change points, and its newest run if that is none yet, but the gate would name it.
Views RecentChanges(const Site& site) {
  DatedViews events;
  std::vector<Change> newest;
  for (const auto& [key, about, runs] : site.series()) {
    size_t last_change = 0;
    for (const auto& [run, before, after] : FindChangePoints(runs)) {
      const Verdict verdict = DirectionOf(after / before, runs[run].metric.unit);
      if (verdict != Verdict::kNone) {
        AddEvent(site, about, runs[run], verdict, before, after, events);
      }
      last_change = run;
    }
    const bool is_told = last_change > 0 && last_change + 2 >= runs.size() && runs.back().passed();
    if (runs.size() < 2 || is_told) continue;
    const auto last = runs.end() - 1;
    newest.push_back({about, {last - std::min(last - runs.begin(), kLongestPast), last}, {*last}});
  }
  Judge(newest, kDefaultThreshold);
  for (const Change& change : newest) {
    if (change.verdict > Verdict::kImproved) continue;
    const bool passed = change.runs_before.back().passed() || change.verdict == Verdict::kRegressed;
    AddEvent(site, change.subject, change.runs_after[0], change.verdict,
             passed ? change.before : std::nullopt, change.after, events);
  }
  Views recent;
  for (auto& [time, event] : events) {
    if (recent.size() < kMostInAside) recent.push_back(std::move(event));
  }
  return recent;
}

View StaleView(const Site& site) {
  int64_t count = 0;
  Views oldest;
  for (auto run = site.runs().rbegin(); run != site.runs().rend(); ++run) {
    if (!run->rank || !run->stale || run->superseded) continue;
    ++count;
    if (oldest.size() < kMostInAside) oldest.push_back(RunRow(site, *run));
  }
  if (count == 0) return {};
  return {{"count", Count(count, "ranked run was", "ranked runs were")},
          {"oldest", std::move(oldest)}};
}

View OperationEntry(const Site& site, const SiteOperation& operation) {
  Views rows;
  for (const Runs& leaderboard : operation.leaderboards) {
    const std::string sizes = operation.DistinctSizes(*leaderboard[0]);
    for (const store::Result* run : leaderboard) {
      View& row = rows.emplace_back(RunRow(site, *run));
      row.emplace_back("opens_leaderboard", run == leaderboard[0]);
      row.emplace_back("sizes", sizes);
      row.emplace_back("hardware", run->hardware);
    }
  }
  const store::Result& any = operation.any();
  return {{"path", Site::OperationPath(any)},
          {"name", any.operation},
          {"problem", any.problem},
          {"family", any.family},
          {"rows", std::move(rows)}};
}

template <class Member>
std::set<std::string> DistinctOf(const Site& site, Member member) {
  std::set<std::string> names;
  for (const store::Result& run : site.runs()) {
    if (run.standing) names.insert(std::invoke(member, run));
  }
  return names;
}

// A menu for each thing that the standing runs differ in.
Views FilterViews(const Site& site) {
  Views filters;
  for (const auto& [key, all, member] :
       {std::tuple("family", "All families", &store::Result::family),
        {"hardware", "All hardware", &store::Result::hardware},
        {"implementation", "All entrants", &store::Result::implementation}}) {
    Views options;
    for (const std::string& name : DistinctOf(site, member)) options.push_back({{"name", name}});
    if (options.size() > 1) {
      filters.push_back({{"key", key}, {"all", all}, {"options", std::move(options)}});
    }
  }
  return filters;
}

}  // namespace

View OverviewView(const Site& site) {
  Views operations;
  for (const SiteOperation& operation : site.operations()) {
    operations.push_back(OperationEntry(site, operation));
  }
  Views campaigns;
  for (const auto& [name, runs] : site.campaigns()) {
    campaigns.push_back({{"name", name},
                         {"href", Site::CampaignPath(name)},
                         {"count", Count(std::ssize(runs), "run")}});
  }
  const std::string summary =
      site.runs().empty()
          ? "There are no runs."
          : fmt::format(
                "{} of {}, by {} on {}.", Count(std::ssize(site.runs()), "run"),
                Count(std::ssize(operations), "operation"),
                Count(std::ssize(DistinctOf(site, &store::Result::implementation)), "entrant"),
                Count(std::ssize(DistinctOf(site, MachineOf)), "machine"));
  return {{"summary", summary},
          {"latest", site.runs().empty() ? "" : FormatDate(site.runs().front().observed)},
          {"filters", FilterViews(site)},
          {"operations", std::move(operations)},
          {"changes", RecentChanges(site)},
          {"staleness", StaleView(site)},
          {"campaigns", std::move(campaigns)}};
}

}  // namespace kerneldb::query::report
