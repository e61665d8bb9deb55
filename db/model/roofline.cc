#include "db/model/roofline.h"

#include <algorithm>

namespace kerneldb {
namespace {

struct RooflineFigure {
  double Roofline::* member;
  const char* metric;
  const char* unit;
  const char* statistic;  // Null where it is that of the run's time.
};

// The order is that of the record, and so is part of its digest.
constexpr RooflineFigure kRooflineFigures[] = {
    {&Roofline::fraction, "roofline_fraction", "ratio", nullptr},
    {&Roofline::bytes, "least_bytes", "bytes", "exact"},
    {&Roofline::flops, "least_flops", "flops", "exact"},
    {&Roofline::bandwidth, "bandwidth_ceiling", "bytes_per_s", "maximum"},
    {&Roofline::peak, "compute_ceiling", "flops_per_s", "maximum"}};

std::optional<double> FigureIn(const RunSpec& run, const RooflineFigure& figure) {
  if (!run.measurements) return std::nullopt;
  const auto found = std::ranges::find(*run.measurements, figure.metric, &Measurement::metric);
  return found == run.measurements->end() ? std::nullopt : std::optional(found->value);
}

}  // namespace

Roofline Roofline::Of(const RunSpec& run) {
  Roofline roofline;
  for (const RooflineFigure& figure : kRooflineFigures) {
    roofline.*figure.member = FigureIn(run, figure).value_or(0);
  }
  return roofline;
}

std::vector<Measurement> Roofline::AsMeasurements(const std::string& statistic) const {
  std::vector<Measurement> measurements;
  for (const auto& [member, metric, unit, own_statistic] : kRooflineFigures) {
    measurements.push_back(
        {metric, unit, own_statistic != nullptr ? own_statistic : statistic, this->*member});
  }
  return measurements;
}

bool Roofline::IsComplete() const {
  return std::min({fraction, bytes, flops, bandwidth, peak}) > 0;
}

std::optional<double> RooflineFraction(const RunSpec& run) {
  return FigureIn(run, kRooflineFigures[0]);
}

}  // namespace kerneldb
