#include "base/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace kerneldb {

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

// The largest k with P(X ≤ k) ≤ 2.5%, for X ~ Binomial(count, 1/2). The terms are summed from
// logarithms because 2^-count underflows.
size_t SamplesOutsideInterval(size_t count) {
  double log_term = static_cast<double>(count) * std::log(0.5);
  double tail = std::exp(log_term);
  for (size_t k = 0;; ++k) {
    log_term += std::log(static_cast<double>(count - k) / static_cast<double>(k + 1));
    tail += std::exp(log_term);
    if (tail > 0.025) return k;
  }
}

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

}  // namespace kerneldb
