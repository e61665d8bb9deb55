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
  const double t =
      kErrorsIn95 + 2.4 / freedom + 2.5 / std::pow(freedom, 2) + 4.2 / std::pow(freedom, 3);
  const double factor = std::exp(t * Summarize(errors).deviation / std::sqrt(errors.size()));
  return {ratio, ratio / factor, ratio * factor};
}

double LowerQuartile(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  const auto quartile = copy.begin() + copy.size() / 4;
  std::ranges::nth_element(copy, quartile);
  return *quartile;
}

struct WeightedRatio {
  double ratio, weight;
};

// A pair's weight is one over the most by which it, or a neighbour, was slowed. Only what slowed
// both sides counts, so a side that is often slow by itself gains nothing.
std::vector<WeightedRatio> WeighRatios(std::span<const double> a, std::span<const double> b) {
  const double quiet_a = LowerQuartile(a), quiet_b = LowerQuartile(b);
  std::vector<WeightedRatio> pairs;
  for (size_t i = 0; i < a.size(); ++i) {
    double slowing = 1;
    for (size_t j = std::max<size_t>(i, 1) - 1; j < std::min(i + 2, a.size()); ++j) {
      slowing = std::max(slowing, std::min(a[j] / quiet_a, b[j] / quiet_b));
    }
    pairs.push_back({a[i] / b[i], 1 / slowing});
  }
  std::ranges::sort(pairs, {}, &WeightedRatio::ratio);
  return pairs;
}

// Each ratio stands at the middle of its own weight.
double RatioAtWeight(std::span<const WeightedRatio> sorted, double weight) {
  weight = std::max(0.0, weight - sorted.front().weight / 2);
  for (size_t i = 1; i < sorted.size(); ++i) {
    const double step = std::midpoint(sorted[i - 1].weight, sorted[i].weight);
    if (weight < step) return std::lerp(sorted[i - 1].ratio, sorted[i].ratio, weight / step);
    weight -= step;
  }
  return sorted.back().ratio;
}

}  // namespace

// The interval is the sign test's, for as many equal pairs as would tell as much as these.
Estimate MedianOfRatios(std::span<const double> a, std::span<const double> b) {
  const std::vector<WeightedRatio> pairs = WeighRatios(a, b);
  double sum = 0, squares = 0;
  for (const WeightedRatio& pair : pairs) {
    sum += pair.weight;
    squares += pair.weight * pair.weight;
  }
  const double median = RatioAtWeight(pairs, sum / 2);
  if (pairs.size() >= kFewestForInterval) {
    const size_t count = std::lround(sum * sum / squares);
    const double outside =
        count < kFewestForInterval ? 0 : sum * (SamplesOutsideInterval(count) + 0.5) / count;
    return {median, RatioAtWeight(pairs, outside), RatioAtWeight(pairs, sum - outside)};
  }
  std::vector<double> errors(pairs.size());
  std::ranges::transform(pairs, errors.begin(), [](const auto& x) { return std::log(x.ratio); });
  return WithStudentInterval(median, errors);
}

Estimate RatioOfMeans(std::span<const double> a, std::span<const double> b) {
  const double mean_a = std::reduce(a.begin(), a.end()) / a.size();
  const double mean_b = std::reduce(b.begin(), b.end()) / b.size();
  std::vector<double> errors(a.size());
  std::ranges::transform(a, b, errors.begin(),
                         [&](double x, double y) { return x / mean_a - y / mean_b; });
  return WithStudentInterval(mean_a / mean_b, errors);
}

Estimate GeometricMean(std::span<const double> values) {
  if (values.size() == 1) return {values[0], values[0], values[0]};  // Without a rounding error.
  std::vector<double> logarithms(values.size());
  std::ranges::transform(values, logarithms.begin(), [](double value) { return std::log(value); });
  const double mean =
      std::exp(std::accumulate(logarithms.begin(), logarithms.end(), 0.0) / values.size());
  return values.size() < kFewestPairs ? Estimate{mean, mean, mean}
                                      : WithStudentInterval(mean, logarithms);
}

Estimate ShareOf(double share, double count) {
  const double pull = kErrorsIn95 * kErrorsIn95 / count;
  const double middle = (share + pull / 2) / (1 + pull);
  const double reach = std::sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
  return {share, std::clamp(middle - reach, 0.0, share), std::clamp(middle + reach, share, 1.0)};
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
  const double arm = kErrorsIn95 * summary.deviation / std::sqrt(count);
  summary.mean = {mean, std::max(mean - arm, summary.minimum), mean + arm};

  for (double& sample : sorted) sample = std::abs(sample - summary.median.value);
  summary.mad = Median(std::move(sorted));
  return summary;
}

}  // namespace kerneldb
