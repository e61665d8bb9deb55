#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "base/text.h"
#include "query/answers/wording.h"
#include "query/report/pages.h"
#include "query/report/winners.h"

namespace kerneldb::query::report {
namespace {

// Of many charts, those with notes and then those with the most points say the most.
void AddChartSection(Views& sections, const char* title, std::string about,
                     std::vector<Chart> charts) {
  constexpr size_t kMostCharts = 4;
  if (charts.size() > kMostCharts) {
    about += fmt::format(" These are {} of {}.", kMostCharts, Count(std::ssize(charts), "chart"));
    SortBy(charts, [](const Chart& chart) {
      int64_t points = 0;
      for (const Curve& curve : chart.curves) points += std::ssize(curve.points);
      return std::pair(chart.notes.empty(), -points);
    });
    charts.resize(kMostCharts);
  }
  Views views;
  for (Chart& chart : charts) {
    if (View view = ChartView(std::move(chart)); !view.empty()) views.push_back(std::move(view));
  }
  if (views.empty()) return;
  sections.push_back({{"heading", title},
                      {"anchor", Slug(title)},
                      {"about", std::move(about)},
                      {"charts", std::move(views)}});
}

Views ChartSections(const Site& site, const SiteOperation& operation) {
  Views sections;
  AddChartSection(sections, "Scaling", "One size varies, and all else stays the same.",
                  ScalingCharts(site, operation));
  AddChartSection(sections, "Records", "The best result so far.", RecordCharts(site, operation));
  AddChartSection(sections, "History",
                  "Each entrant across its revisions. A ring marks a change point.",
                  HistoryCharts(site, operation));
  AddChartSection(sections, "Roofline",
                  "The least work that the operation needs, over the time taken, under the "
                  "machine's measured bandwidth and peak.",
                  RooflineCharts(site, operation));
  return sections;
}

View LeaderboardView(const Site& site, const SiteOperation& operation, const Runs& leaderboard) {
  constexpr size_t kAlwaysShown = 10;
  const store::Result& first = *leaderboard[0];
  // Asked for apart, since the filter may leave the leader out.
  const std::optional<store::Result> leader =
      first.rank ? store::LeaderOf(site.database(), first) : std::nullopt;
  const auto table = [&](size_t from, size_t end) {
    return LeaderboardTable(site, {leaderboard.begin() + from, leaderboard.begin() + end},
                            leader ? &*leader : nullptr);
  };
  const size_t shown = leaderboard.size() > kAlwaysShown + 2 ? kAlwaysShown : leaderboard.size();
  return {{"machine", MachineOf(first)},
          {"workload", operation.names.Of(first.workload_row, WorkloadNames::kWhole)},
          {"protocol", first.protocol},
          {"measure", BetterText(first)},
          {"table", table(0, shown)},
          {"others", Count(leaderboard.size() - shown, "more entrant")},
          {"rest", shown < leaderboard.size() ? table(shown, leaderboard.size()) : View()}};
}

}  // namespace

View OperationView(const Site& site, const SiteOperation& operation) {
  Views heat_maps;
  for (const Matrix* matrix : operation.heat_maps) heat_maps.push_back(HeatMapView(site, *matrix));
  Views leaderboards;
  for (const Runs* leaderboard : operation.unmapped) {
    leaderboards.push_back(LeaderboardView(site, operation, *leaderboard));
  }
  Views verdicts;
  for (const Tournament& tournament : TournamentsOf(site, PointersTo(operation.matrices))) {
    verdicts.push_back({{"verdict", tournament.Verdict()},
                        {"machine", tournament.machine},
                        {"protocol", tournament.protocol}});
  }
  const store::Result& any = operation.any();
  const bool has_several_machines = std::ranges::any_of(
      operation.runs, [&](const store::Result* run) { return MachineOf(*run) != MachineOf(any); });
  std::set<std::string> commits;
  for (const store::Result* run : operation.runs) {
    commits.insert(site.CommitOf(store::ObservationOf(*run)));
  }
  View view = RunList(site, operation.runs, "Measured on", [&](const store::Result& run) {
    std::vector<std::string> parts = {operation.PlaceOf(run, has_several_machines)};
    if (commits.size() > 1) parts.push_back(site.CommitOf(store::ObservationOf(run)));
    std::erase(parts, "");
    return Join(parts, kFactSeparator);
  });
  Append(view, {{"page_title", any.operation},
                {"problem", any.problem},
                {"family", any.family},
                {"has_standings", !operation.leaderboards.empty()}});
  view.emplace_back("verdicts", std::move(verdicts));
  view.emplace_back("heat_maps", std::move(heat_maps));
  view.emplace_back("leaderboards", std::move(leaderboards));
  view.emplace_back("sections", ChartSections(site, operation));
  return view;
}

}  // namespace kerneldb::query::report
