#include <fmt/core.h>

#include <algorithm>

#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"
#include "query/answers/wording.h"
#include "query/report/chart.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {
namespace {

// A staircase that drops at each problem's speed-up.
Curve FastCurve(const Score& score, size_t colour) {
  constexpr double kWidest = 3;
  std::vector<double> drops;
  for (const ProblemScore& problem : score.problems) {
    if (problem.speedup && *problem.speedup < kWidest) drops.push_back(*problem.speedup);
  }
  std::ranges::sort(drops);
  drops.push_back(kWidest);
  Curve curve{score.campaign, colour, Curve::kLine, {{0, 100 * score.Fast(0)}}};
  for (const double p : drops) {
    curve.points.push_back({p, curve.points.back().y});
    curve.points.push_back({p, 100 * score.Fast(p)});
  }
  return curve;
}

// With the campaigns that were scored on the same level against the same baseline.
Chart FastChart(const Site& site, const Score& score, std::span<const Score> all) {
  constexpr size_t kMostCurves = 8;
  Chart chart{"fast_p",
              "The share of the problems whose first sample is correct and more than p times as "
              "fast as the baseline",
              NumberAxis("p, the speed-up to beat", ChartAxis::kFromZero, "×"),
              NumberAxis("problems", ChartAxis::kFromZero, "%"),
              {FastCurve(score, 0)}};
  for (const Score& other : all) {
    if (&other == &score || other.refusal || !site.campaigns().contains(other.campaign)) continue;
    if (other.level != score.level || other.baseline_host != score.baseline_host ||
        other.baseline_hardware != score.baseline_hardware) {
      continue;
    }
    if (chart.curves.size() < kMostCurves) {
      chart.curves.push_back(FastCurve(other, chart.curves.size()));
    }
  }
  return chart;
}

Views ScoreFigures(const Score& score) {
  Views figures;
  const auto add = [&](std::string name, std::string value) {
    figures.push_back({{"name", std::move(name)}, {"value", std::move(value)}});
  };
  add("evaluated", fmt::format("{} of {}", score.Evaluated(), score.problems.size()));
  add("compiled", std::to_string(score.Compiled()));
  add("correct", std::to_string(score.Correct()));
  if (const auto mean = score.GeomeanSpeedup()) add("geometric mean", FormatRatio(*mean));
  for (const double p : {1, 2}) add(fmt::format("fast_{}", p), FormatPercent(score.Fast(p)));
  if (const int64_t k = score.LargestK(); k > 1) {
    add(fmt::format("pass@{}", k), FormatPercent(score.PassAt(k)));
  }
  return figures;
}

Views ProblemRows(const Site& site, const Score& score) {
  Views rows;
  for (const ProblemScore& problem : score.problems) {
    if (!problem.run_id) continue;
    const char* outcome = problem.correct    ? "untimed"
                          : problem.compiled ? "not correct"
                                             : "not compiled";
    rows.push_back(
        {{"problem", problem.problem},
         {"operation", problem.operation},
         {"href", site.RunPath(*problem.run_id)},
         {"baseline", FormatQuantity(problem.baseline_ms, "ms")},
         {"result", problem.milliseconds ? FormatQuantity(*problem.milliseconds, "ms") : outcome},
         {"failed", !problem.correct},
         {"speedup", problem.speedup ? FormatRatio(*problem.speedup) : ""},
         {"faster", problem.speedup > 1.0}});
  }
  return rows;
}

View LevelView(const Site& site, const Score& score, std::span<const Score> all) {
  View view = {{"level", std::to_string(score.level)}, {"refusal", score.refusal}};
  if (score.refusal) return view;
  Views cautions;
  cautions.reserve(score.cautions.size());
  for (const std::string& caution : score.cautions) cautions.push_back({{"text", caution}});
  Append(view, {{"baseline_name", ScoreOptions().baseline},
                {"baseline_hardware", score.baseline_hardware},
                {"baseline_host", score.baseline_host},
                {"cautions", std::move(cautions)},
                {"figures", ScoreFigures(score)},
                {"curve", ChartView(FastChart(site, score, all))},
                {"problems", ProblemRows(site, score)}});
  return view;
}

}  // namespace

View CampaignView(const Site& site, const std::string& campaign, std::span<const Score> scores) {
  Views levels;
  for (const Score& score : scores) {
    if (score.campaign == campaign) levels.push_back(LevelView(site, score, scores));
  }
  Views runs;
  for (const store::Result* run : site.campaigns().at(campaign)) {
    runs.emplace_back(RunRow(site, *run)).emplace_back("detail", OperationOf(*run));
  }
  return {{"page_title", campaign},
          {"count", Count(std::ssize(runs), "run")},
          {"levels", std::move(levels)},
          {"detail_title", "Operation"},
          {"runs", std::move(runs)}};
}

}  // namespace kerneldb::query::report
