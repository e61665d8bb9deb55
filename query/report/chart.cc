#include "query/report/chart.h"

#include <fmt/core.h>

#include <cmath>

namespace kerneldb::query::report {
namespace {

Views TickViews(const Scale& scale, bool downwards) {
  Views ticks;
  for (const auto& [value, label] : scale.ticks()) {
    const double percent = scale.Percent(value);
    ticks.push_back({{"at", Place(downwards ? 100 - percent : percent)}, {"label", label}});
  }
  return ticks;
}

View CurveView(const Curve& curve, const Scale& x, const Scale& y) {
  constexpr size_t kMostLargeDots = 24;
  const bool is_guide = curve.marks == Curve::kGuide;
  const bool has_dots = curve.marks == Curve::kLineAndDots || curve.marks == Curve::kDots;
  std::string line;
  Views dots;
  for (const Point& point : curve.points) {
    const std::string across = Place(x.Percent(point.x));
    const std::string down = Place(100 - y.Percent(point.y));
    if (curve.marks != Curve::kDots) line += fmt::format("{},{} ", across, down);
    if (!has_dots) continue;
    dots.push_back({{"x", across},
                    {"y", down},
                    {"text", point.text},
                    {"href", point.href},
                    {"ringed", point.ringed}});
  }
  return {{"name", curve.name},
          {"class", is_guide ? "guide" : fmt::format("c{}", curve.colour % kColours)},
          {"radius", curve.points.size() > kMostLargeDots ? "2.5" : "4"},
          {"line", std::move(line)},
          {"dots", std::move(dots)}};
}

std::string AxisTitle(const ChartAxis& axis, const Scale& scale) {
  return scale.logarithmic() ? axis.title + " (log scale)" : axis.title;
}

}  // namespace

View ChartView(Chart chart) {
  constexpr double kLargest = 1e100;  // Beyond it, or under its inverse, a scale would overflow.
  const auto is_drawable = [](double value) {
    return value == 0 || (std::abs(value) < kLargest && std::abs(value) > 1 / kLargest);
  };
  std::vector<double> xs;
  std::vector<double> ys;
  for (Curve& curve : chart.curves) {
    std::erase_if(curve.points,
                  [&](const Point& p) { return !is_drawable(p.x) || !is_drawable(p.y); });
    for (const Point& point : curve.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
  }
  if (xs.empty()) return {};
  const Scale x(chart.x, std::move(xs));
  const Scale y(chart.y, std::move(ys));
  Views curves;
  curves.reserve(chart.curves.size());
  for (const Curve& curve : chart.curves) curves.push_back(CurveView(curve, x, y));
  return {{"title", chart.title},
          {"subtitle", chart.subtitle},
          {"x_title", AxisTitle(chart.x, x)},
          {"y_title", AxisTitle(chart.y, y)},
          {"x_ticks", TickViews(x, false)},
          {"y_ticks", TickViews(y, true)},
          {"curves", std::move(curves)},
          {"notes", std::move(chart.notes)}};
}

std::string Place(double percent) { return fmt::format("{:g}", std::round(percent * 100) / 100); }

}  // namespace kerneldb::query::report
