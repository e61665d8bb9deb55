#include "engine/timing/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "db/model/statistics.h"

namespace kerneldb::engine {
namespace {

double QuantileOfSorted(std::span<const double> sorted, double share) {
  const double place = share * (sorted.size() - 1);
  const size_t below = place;
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - below);
}

}  // namespace

double Estimate::Uncertainty() const { return std::max(value - low, high - value) / value; }

Estimate MedianOfSorted(std::span<const double> sorted) {
  const size_t outside = SamplesOutsideInterval(sorted.size());
  return {QuantileOfSorted(sorted, 0.5), sorted[outside], sorted[sorted.size() - 1 - outside]};
}

Summary Summarize(std::span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  Summary summary{.median = MedianOfSorted(sorted),
                  .minimum = sorted.front(),
                  .maximum = sorted.back(),
                  .p05 = QuantileOfSorted(sorted, 0.05),
                  .p95 = QuantileOfSorted(sorted, 0.95)};

  const double count = sorted.size();
  const double mean = std::accumulate(sorted.begin(), sorted.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : sorted) squares += (sample - mean) * (sample - mean);
  summary.deviation = std::sqrt(squares / std::max(count - 1, 1.0));
  const double arm = 1.96 * summary.deviation / std::sqrt(count);
  summary.mean = {mean, std::max(mean - arm, summary.minimum), mean + arm};

  for (double& sample : sorted) sample = std::abs(sample - summary.median.value);
  summary.mad = Median(std::move(sorted));
  return summary;
}

}  // namespace kerneldb::engine
