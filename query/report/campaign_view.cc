#include <fmt/core.h>

#include <algorithm>
#include <set>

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
  std::vector<double> drops = score.Speedups();
  std::erase_if(drops, [](double speedup) { return speedup >= kWidest; });
  std::ranges::sort(drops);
  drops.push_back(kWidest);
  Curve curve{score.campaign, colour, Curve::kLine, {{0, 100 * score.Fast(0)->value}}};
  for (const double p : drops) {
    curve.points.push_back({p, curve.points.back().y});
    curve.points.push_back({p, 100 * score.Fast(p)->value});
  }
  return curve;
}

// With the campaigns that were scored on the same level against the same baseline.
Chart FastChart(const Site& site, const Score& score, std::span<const Score> all) {
  Chart chart{"fast_p",
              "The share of the problems whose first sample is correct and more than p times as "
              "fast as the baseline",
              NumberAxis("p, the speed-up to beat", ChartAxis::kFromZero, "×"),
              NumberAxis("problems", ChartAxis::kFromZero, "%"),
              {FastCurve(score, 0)}};
  for (const Score& other : all) {
    if (&other == &score || !other.has_baseline || other.dtype != score.dtype ||
        other.rules != score.rules || !site.campaigns().contains(other.campaign)) {
      continue;
    }
    if (other.level != score.level || other.baseline_host != score.baseline_host ||
        other.baseline_hardware != score.baseline_hardware) {
      continue;
    }
    if (chart.curves.size() < kColours) {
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
  if (const auto mean = score.GeomeanSpeedup()) add("geometric mean", FormatRatio(mean->value));
  for (const double p : {1, 2}) {
    if (const auto fast = score.Fast(p)) add(fmt::format("fast_{}", p), FormatPercent(fast->value));
  }
  if (const int64_t k = score.LargestK(); k > 1) {
    add(fmt::format("pass@{}", k), FormatPercent(score.PassAt(k).value));
  }
  return figures;
}

Views ProblemRows(const Site& site, const Score& score) {
  Views rows;
  for (const ProblemScore& problem : score.problems) {
    if (!problem.counted) continue;
    const SampleOutcome& sample = *problem.counted;
    rows.push_back(
        {{"problem", problem.problem},
         {"operation", problem.operation},
         {"href", site.RunPath(sample.run_id)},
         {"baseline", problem.baseline_ms ? FormatQuantity(*problem.baseline_ms, "ms") : ""},
         {"result", sample.milliseconds ? FormatQuantity(*sample.milliseconds, "ms")
                    : sample.correct    ? "untimed"
                                        : WithSpaces(sample.status)},
         {"failed", !sample.correct},
         {"speedup", sample.speedup ? FormatRatio(*sample.speedup) : ""},
         {"faster", sample.speedup > 1.0}});
  }
  return rows;
}

View LevelView(const Site& site, const Score& score, std::span<const Score> all) {
  View view = {{"level", std::to_string(*score.level)},
               {"dtype", score.dtype},
               {"rules", score.rules},
               {"refusal", score.refusal}};
  if (score.refusal) return view;
  Views cautions;
  cautions.reserve(score.cautions.size());
  for (const std::string& caution : score.cautions) cautions.push_back({{"text", caution}});
  if (!score.left_out.empty()) {
    cautions.push_back({{"text", Count(std::ssize(score.left_out), "problem is", "problems are") +
                                     " left out, for want of a baseline time"}});
  }
  Append(view, {{"baseline_name", score.has_baseline ? ScoreOptions().baseline : ""},
                {"failures", WithSpaces(CountsText(score.Failures()))},
                {"baseline_hardware", score.baseline_hardware},
                {"baseline_host", score.baseline_host},
                {"cautions", std::move(cautions)},
                {"figures", ScoreFigures(score)},
                {"curve", score.has_baseline ? ChartView(FastChart(site, score, all)) : View()},
                {"problems", ProblemRows(site, score)}});
  return view;
}

View ModelCell(const Score& score) {
  if (score.refusal) return {{"note", "not scored"}};
  const std::optional<Estimate> fast = score.Fast(1);
  const std::optional<Estimate> mean = score.GeomeanSpeedup();
  return {{"fast", fast ? FormatPercent(fast->value) : "–"},
          {"note", fmt::format("{} of {} correct{}", score.Correct(), score.problems.size(),
                               mean ? " · " + FormatRatio(mean->value) : "")}};
}

}  // namespace

View ModelsView(const Site& site, std::span<const Score> scores) {
  constexpr int64_t kAllLevels = INT64_MAX;
  const std::vector<Score> sums = SumsOverLevels(scores);
  std::vector<const Score*> all = PointersTo(sums);
  for (const Score& score : scores) all.push_back(&score);
  std::erase_if(all,
                [&](const Score* score) { return !site.campaigns().contains(score->campaign); });
  if (all.empty()) return {};

  std::set<int64_t> levels;
  using Model = std::map<int64_t, const Score*>;
  std::map<std::tuple<std::string, std::string, std::string>, Model> by_name;
  for (const Score* score : all) {
    const int64_t level = *levels.insert(score->level.value_or(kAllLevels)).first;
    by_name[{score->campaign, score->dtype, score->rules}][level] = score;
  }
  std::vector<Model> models;
  models.reserve(by_name.size());
  for (const auto& [name, model] : by_name) models.push_back(model);
  SortBy(models, [](const Model& model) {
    const Score& widest = *model.rbegin()->second;
    return std::pair(-std::ssize(model), widest.has_baseline ? -widest.Fast(1)->value : 1);
  });

  Views headings;
  for (const int64_t level : levels) {
    headings.push_back(
        {{"name", level == kAllLevels ? "All levels" : fmt::format("Level {}", level)}});
  }
  Views rows;
  for (const Model& model : models) {
    const Score& any = *model.begin()->second;
    Views cells;
    for (const int64_t level : levels) {
      cells.push_back(model.contains(level) ? ModelCell(*model.at(level)) : View{{"note", ""}});
    }
    rows.push_back(
        {{"name", any.campaign},
         {"href", Site::CampaignPath(any.campaign)},
         {"setting", fmt::format("{} · {} · {}'s rules", any.hardware, any.dtype, any.rules)},
         {"cells", std::move(cells)}});
  }
  return {{"levels", std::move(headings)}, {"rows", std::move(rows)}};
}

View CampaignView(const Site& site, const std::string& campaign, std::span<const Score> scores) {
  Views levels;
  for (const Score& score : scores) {
    if (score.campaign == campaign) levels.push_back(LevelView(site, score, scores));
  }
  View view = RunList(site, site.campaigns().at(campaign), "Operation", OperationOf);
  view.emplace_back("page_title", campaign);
  view.emplace_back("levels", std::move(levels));
  return view;
}

}  // namespace kerneldb::query::report
