#include <fmt/core.h>

#include "base/text.h"
#include "query/answers/wording.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {
namespace {

void AddChartSection(Views& sections, const char* title, std::string about,
                     std::vector<Chart> charts) {
  constexpr size_t kMostCharts = 24;
  if (charts.size() > kMostCharts) {
    about += fmt::format(" These are the first {} of {}.", kMostCharts,
                         Count(std::ssize(charts), "chart"));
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

}  // namespace

View OperationView(const Site& site, const SiteOperation& operation) {
  Views leaderboards;
  for (const Runs& leaderboard : operation.leaderboards) {
    const store::Result& first = *leaderboard[0];
    leaderboards.push_back({{"machine", MachineOf(first)},
                            {"sizes", operation.DistinctSizes(first)},
                            {"workload", first.workload},
                            {"protocol", first.protocol},
                            {"measure", BetterText(first)},
                            {"rows", LeaderboardRows(site, leaderboard)}});
  }
  Views sections;
  AddChartSection(sections, "Scaling", "One size varies, and all else stays the same.",
                  ScalingCharts(site, operation));
  AddChartSection(sections, "History",
                  "Each entrant across its revisions. A ring marks a change point.",
                  HistoryCharts(site, operation));
  AddChartSection(sections, "Roofline",
                  "The least work that the operation needs, over the time taken, under the "
                  "machine's measured bandwidth and peak.",
                  RooflineCharts(site, operation));
  Views runs;
  for (const store::Result* run : operation.runs) {
    const std::string sizes = operation.DistinctSizes(*run);
    runs.emplace_back(RunRow(site, *run))
        .emplace_back("detail", (sizes.empty() ? "" : sizes + " · ") + MachineOf(*run));
  }
  const store::Result& any = operation.any();
  return {{"page_title", any.operation},
          {"problem", any.problem},
          {"family", any.family},
          {"count", Count(std::ssize(runs), "run")},
          {"leaderboards", std::move(leaderboards)},
          {"sections", std::move(sections)},
          {"detail_title", "Measured on"},
          {"runs", std::move(runs)}};
}

}  // namespace kerneldb::query::report
