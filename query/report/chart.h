// A chart of points and lines, for templates/chart.html. Places are percentages of the plot, so
// that it fits any width while its text and marks keep their size.
#pragma once

#include <string>
#include <vector>

#include "query/report/scale.h"
#include "query/report/view.h"

namespace kerneldb::query::report {

inline constexpr size_t kColours = 8;

struct Point {
  double x = 0;
  double y = 0;
  std::string text;  // Shown on hover, and read aloud.
  std::string href;
  bool ringed = false;
};

struct Curve {
  enum Marks { kLineAndDots, kLine, kDots, kGuide };

  std::string name;  // For the legend, if any.
  size_t colour = 0;
  Marks marks = kLineAndDots;
  std::vector<Point> points;
};

struct Chart {
  std::string title;
  std::string subtitle;
  ChartAxis x;
  ChartAxis y;
  std::vector<Curve> curves;
  Views notes;  // Each has `text`, and may have `href`.
};

// Returns an empty view if there is no point to draw.
View ChartView(Chart chart);

// Writes a percentage with no more digits than a screen can show.
std::string Place(double percent);

}  // namespace kerneldb::query::report
