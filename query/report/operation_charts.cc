#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"
#include "db/model/canonical_json.h"
#include "db/model/facts.h"
#include "db/model/roofline.h"
#include "db/store/records.h"
#include "query/answers/history.h"
#include "query/answers/wording.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {
namespace {

// An entrant's colour is its place among the operation's. More curves than there are colours could
// not be told apart, so a chart takes no more. This returns nothing then.
Curve* CurveOf(Chart& chart, const Site& site, const store::Result& run, Curve::Marks marks) {
  const size_t colour = site.OperationOf(run).entrant_places.at(run.entrant_row);
  const auto found = std::ranges::find(chart.curves, colour, &Curve::colour);
  if (found != chart.curves.end()) return &*found;
  return chart.curves.size() < kColours
             ? &chart.curves.emplace_back(Curve{site.NameOf(run), colour, marks})
             : nullptr;
}

template <class Key>
std::vector<Chart> ChartsOf(std::map<Key, Chart>& by_key, size_t fewest_points = 2) {
  std::vector<Chart> charts;
  for (auto& [key, chart] : by_key) {
    const auto is_line = [&](const Curve& curve) { return curve.points.size() >= fewest_points; };
    if (std::ranges::any_of(chart.curves, is_line)) charts.push_back(std::move(chart));
  }
  return charts;
}

double TimeCoordinate(Time time) { return static_cast<double>(time.time_since_epoch().count()); }

std::string WhenText(const Site& site, const store::Observation& run) {
  const std::string date = FormatDate(run.observed);
  if (const std::string commit = site.CommitOf(run); !commit.empty()) return date + ", " + commit;
  return run.revision ? fmt::format("{}, revision {}", date, *run.revision) : date;
}

using NamedSizes = std::map<std::string, double>;

// For each leaderboard. Sizes that are swept together, as in a square matrix, become one: "m =
// n".
std::vector<NamedSizes> SizesOfLeaderboards(const Site& site, const SiteOperation& operation) {
  std::map<std::string, std::map<size_t, double>> by_name;
  for (size_t i = 0; i < operation.leaderboards.size(); ++i) {
    const Digest workload = Digest::Parse(operation.leaderboards[i][0]->workload_digest).value();
    const WorkloadFacts facts =
        ReadWorkload(store::LoadRecord(site.database(), Kind::kWorkload, workload));
    for (const auto& parameter : facts.parameters) {
      by_name[parameter.spelling.value_or(parameter.name)][i] = parameter.value;
    }
  }
  std::map<std::map<size_t, double>, std::vector<std::string>> by_values;
  for (const auto& [name, values] : by_name) by_values[values].push_back(name);
  std::vector<NamedSizes> sizes(operation.leaderboards.size());
  for (const auto& [values, names] : by_values) {
    const double first = values.begin()->second;
    const bool varies =
        std::ranges::any_of(values, [&](const auto& v) { return v.second != first; });
    for (const std::string& name : varies ? std::vector{Join(names, " = ")} : names) {
      for (const auto& [leaderboard, value] : values) sizes[leaderboard][name] = value;
    }
  }
  return sizes;
}

std::string SweepSubtitle(const store::Result& run, const NamedSizes& fixed) {
  std::vector<std::string> parts;
  parts.reserve(fixed.size() + 2);
  for (const auto& [name, value] : fixed) parts.push_back(name + " = " + CanonicalNumber(value));
  if (run.dtype) parts.push_back(*run.dtype);
  parts.push_back(run.protocol);
  return Join(parts, " · ");
}

void AddHistory(const Site& site, const store::Series& series, Curve& curve, Views& notes) {
  constexpr size_t kMostPoints = 300;
  const auto runs = std::span(series.runs).last(std::min(series.runs.size(), kMostPoints));
  const std::vector<ChangePoint> changes = FindChangePoints(runs);
  for (const size_t i : MeasuredRuns(runs)) {
    const store::Observation& run = runs[i];
    const auto quantity = [&](double value) { return FormatQuantity(value, run.metric.unit); };
    const std::string when = WhenText(site, run);
    const auto change = std::ranges::find(changes, i, &ChangePoint::run);
    curve.points.push_back({TimeCoordinate(run.observed), *run.value,
                            fmt::format("{}: {} on {}", curve.name, quantity(*run.value), when),
                            site.RunPath(run.digest.Short()), change != changes.end()});
    if (change == changes.end()) continue;
    notes.push_back({{"text", fmt::format("{} went from {} to {} on {}", curve.name,
                                          quantity(change->before), quantity(change->after), when)},
                     {"href", curve.points.back().href}});
  }
}

std::optional<Roofline> WorkOf(const Site& site, const store::Result& run) {
  if (!run.rank || run.source_native || run.latency_ms.value_or(0) <= 0) return std::nullopt;
  const Roofline work = Roofline::Of(store::LoadRun(site.database(), run.digest()).spec);
  return work.IsComplete() ? std::optional(work) : std::nullopt;
}

// It reaches well to both sides of the ridge and of every point.
void AddRoof(Chart& chart, const Roofline& work) {
  const double ridge = work.peak / work.bandwidth;
  double low = ridge;
  double high = ridge;
  for (const Curve& curve : chart.curves) {
    for (const Point& point : curve.points) std::tie(low, high) = std::minmax({low, high, point.x});
  }
  chart.curves.push_back(
      {fmt::format("roof: {}, {}", FormatQuantity(work.bandwidth, "bytes_per_s"),
                   FormatQuantity(work.peak, "flops_per_s")),
       0,
       Curve::kGuide,
       {{low / 4, low / 4 * work.bandwidth}, {ridge, work.peak}, {high * 4, work.peak}}});
}

}  // namespace

std::vector<Chart> ScalingCharts(const Site& site, const SiteOperation& operation) {
  using Key =
      std::tuple<std::string, std::string, std::string, std::string, std::string, NamedSizes>;
  std::map<Key, Chart> charts;
  const std::vector<NamedSizes> sizes = SizesOfLeaderboards(site, operation);
  for (size_t i = 0; i < sizes.size(); ++i) {
    const store::Result& first = *operation.leaderboards[i][0];
    if (!first.rank) continue;
    for (const auto& [name, size] : sizes[i]) {
      NamedSizes fixed = sizes[i];
      fixed.erase(name);
      Chart& chart =
          charts[{first.environment_digest, first.protocol_digest, first.dtype.value_or(""),
                  BetterText(first) + *first.unit, name, fixed}];
      if (chart.curves.empty()) {
        chart = {MachineOf(first), SweepSubtitle(first, fixed), NumberAxis(name, ChartAxis::kSizes),
                 QuantityAxis(BetterText(first), ChartAxis::kLogIfWide, *first.unit)};
      }
      for (const store::Result* run : operation.leaderboards[i]) {
        Curve* curve = run->rank ? CurveOf(chart, site, *run, Curve::kLineAndDots) : nullptr;
        if (curve == nullptr) continue;
        curve->points.push_back(
            {size, *run->value,
             fmt::format("{}: {} at {} = {}", curve->name, ResultText(*run), name, size),
             site.RunPath(run->run_id)});
      }
    }
  }
  for (auto& [key, chart] : charts) {
    for (Curve& curve : chart.curves) {
      std::ranges::stable_sort(curve.points, {}, &Point::x);
      curve.points.erase(std::ranges::unique(curve.points, {}, &Point::x).begin(),
                         curve.points.end());
    }
  }
  // Among a heat map's shapes, two often differ in one size by chance.
  return ChartsOf(charts, operation.heat_maps.empty() ? 2 : 4);
}

std::vector<Chart> RecordCharts(const Site& site, const SiteOperation& operation) {
  std::map<int64_t, Chart> charts;
  std::set<int64_t> changed_hands;
  for (const RecordRun* record : operation.records) {
    const store::Result& run = record->run;
    const auto [place, is_new] = charts.try_emplace(run.group_row);
    Chart& chart = place->second;
    if (is_new) {
      chart = {MachineOf(run),
               operation.names.Of(run.workload_row, WorkloadNames::kWhole),
               {"observed (UTC)", ChartAxis::kTime},
               QuantityAxis(BetterText(run), ChartAxis::kLogIfWide, *run.unit),
               {{"", 0, Curve::kLine}, {"", 0, Curve::kDots}}};
    }
    std::vector<Point>& steps = chart.curves[0].points;
    const Point point{
        TimeCoordinate(run.observed), *run.value,
        fmt::format("{}: {} on {}", site.NameOf(run), ResultText(run), FormatDate(run.observed)),
        site.RunPath(run.run_id)};
    if (!steps.empty()) steps.push_back({point.x, steps.back().y});
    steps.push_back(point);
    chart.curves[1].points.push_back(point);
    if (record->previous && record->previous->entrant_row != run.entrant_row) {
      changed_hands.insert(run.group_row);
    }
  }
  std::erase_if(charts, [&](const auto& each) {
    return !changed_hands.contains(each.first) || each.second.curves[1].points.size() < 3;
  });
  return ChartsOf(charts);
}

std::vector<Chart> HistoryCharts(const Site& site, const SiteOperation& operation) {
  std::map<std::pair<store::SeriesKey, Metric>, Chart> charts;
  // Those with a past come first, since a chart has room for only a few.
  std::vector<const store::Series*> all = operation.series;
  SortBy(all, [&](const store::Series* series) {
    return std::pair(series->runs.size() < 2,
                     operation.entrant_places.at(series->newest.entrant_row));
  });
  for (const store::Series* series : all) {
    const std::vector<size_t> measured = MeasuredRuns(series->runs);
    if (measured.empty()) continue;
    const Metric& metric = series->runs[measured.back()].metric;
    const store::Result& about = series->newest;
    store::SeriesKey key = series->key;
    key.entrant_row = 0;
    Chart& chart = charts[{key, metric}];
    if (chart.curves.empty()) {
      chart = {MachineOf(about),
               operation.names.Of(about.workload_row, WorkloadNames::kWhole),
               {"observed (UTC)", ChartAxis::kTime},
               QuantityAxis(WithSpaces(metric.statistic + ' ' + metric.name), ChartAxis::kLogIfWide,
                            metric.unit)};
    }
    if (Curve* curve = CurveOf(chart, site, about, Curve::kLineAndDots)) {
      AddHistory(site, *series, *curve, chart.notes);
    }
  }
  return ChartsOf(charts);
}

std::vector<Chart> RooflineCharts(const Site& site, const SiteOperation& operation) {
  std::map<std::tuple<std::string, std::string, std::string>, Chart> charts;
  std::map<Chart*, Roofline> roofs;
  for (const Runs& leaderboard : operation.leaderboards) {
    for (const store::Result* run : leaderboard) {
      const std::optional<Roofline> work = WorkOf(site, *run);
      if (!work) continue;
      Chart& chart =
          charts[{run->environment_digest, run->protocol_digest, run->dtype.value_or("")}];
      if (roofs.emplace(&chart, *work).second) {
        chart = {MachineOf(*run), SweepSubtitle(*run, {}),
                 NumberAxis("FLOP per byte", ChartAxis::kLog),
                 QuantityAxis("useful work", ChartAxis::kLog, "flops_per_s")};
      }
      Curve* curve = CurveOf(chart, site, *run, Curve::kDots);
      if (curve == nullptr) continue;
      const std::string sizes = operation.PlaceOf(*run, /*with_machine=*/false);
      const Point point{
          work->flops / work->bytes, work->flops / (*run->latency_ms / 1000),
          fmt::format("{} reaches {} of the roof{}", curve->name, FormatPercent(work->fraction),
                      sizes.empty() ? "" : " at " + sizes),
          site.RunPath(run->run_id)};
      curve->points.push_back(point);
      if (run->rank == 1 && operation.heat_maps.empty()) {
        chart.notes.push_back({{"text", point.text}, {"href", point.href}});
      }
    }
  }
  for (const auto& [chart, work] : roofs) AddRoof(*chart, work);
  return ChartsOf(charts);
}

}  // namespace kerneldb::query::report
