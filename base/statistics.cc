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

Estimate Product(const Estimate& a, const Estimate& b) {
  const double value = a.value * b.value;
  return {value, value / std::exp(std::hypot(std::log(a.value / a.low), std::log(b.value / b.low))),
          value * std::exp(std::hypot(std::log(a.high / a.value), std::log(b.high / b.value)))};
}

namespace {

// Student's interval around a ratio. Each pair's error is a fraction of it.
Estimate WithStudentInterval(double ratio, std::span<const double> errors) {
  const double freedom = errors.size() - 1.0;
  // Within 1% of the t distribution's 97.5% point, from two degrees of freedom on.
  const double t = 1.96 + 2.4 / freedom + 2.5 / std::pow(freedom, 2) + 4.2 / std::pow(freedom, 3);
  const double factor = std::exp(t * Summarize(errors).deviation / std::sqrt(errors.size()));
  return {ratio, ratio / factor, ratio * factor};
}

}  // namespace

Estimate MedianOfRatios(std::span<const double> a, std::span<const double> b) {
  std::vector<double> ratios(a.size());
  std::ranges::transform(a, b, ratios.begin(), std::divides());
  std::ranges::sort(ratios);
  const Estimate median = MedianOfSorted(ratios);
  if (ratios.size() >= kFewestForInterval) return median;
  for (double& ratio : ratios) ratio = std::log(ratio);
  return WithStudentInterval(median.value, ratios);
}

Estimate RatioOfMeans(std::span<const double> a, std::span<const double> b) {
  const double mean_a = std::reduce(a.begin(), a.end()) / a.size();
  const double mean_b = std::reduce(b.begin(), b.end()) / b.size();
  std::vector<double> errors(a.size());
  std::ranges::transform(a, b, errors.begin(),
                         [&](double x, double y) { return x / mean_a - y / mean_b; });
  return WithStudentInterval(mean_a / mean_b, errors);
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
