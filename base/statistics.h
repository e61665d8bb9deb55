// Statistics of a set of timings. The runner, the importers and the analyses all use these, so a
// median and its interval mean the same wherever a run came from.
//
// Every function needs at least one sample.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kerneldb {

// How many standard errors a 95% interval reaches to each side.
inline constexpr double kErrorsIn95 = 1.96;

double Median(std::vector<double> values);

// The median's 95% interval lies between two order statistics, and so assumes no distribution.
// This returns how many of `count` sorted samples lie beyond each.
size_t SamplesOutsideInterval(size_t count);
// With fewer samples, not even their whole range reaches 95%.
inline constexpr size_t kFewestForInterval = 6;

// A value, and the ends of its 95% confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;

  // Returns the interval's longer arm, as a share of the value.
  double Uncertainty() const;
  Estimate Inverse() const { return {1 / value, 1 / high, 1 / low}; }
};

// Multiplies two positive estimates whose errors are independent.
Estimate Product(const Estimate& a, const Estimate& b);

Estimate MedianOfSorted(std::span<const double> sorted);

// These estimate how many times as large the `a` are as the `b`, where a[i] and b[i] were taken
// together, so that what disturbed both alike cancels. All must be positive.
inline constexpr size_t kFewestPairs = 3;
// The pairs are in the order in which they were taken. Those from a busy spell count for less,
// since waiting adds alike to both sides, and so draws their ratio towards 1.
Estimate MedianOfRatios(std::span<const double> a, std::span<const double> b);
Estimate RatioOfMeans(std::span<const double> a, std::span<const double> b);

// The values must be positive. With fewer than kFewestPairs there is no interval, and both of its
// ends are the mean.
Estimate GeometricMean(std::span<const double> values);

// Returns Wilson's interval around a share that was seen among `count` cases.
Estimate ShareOf(double share, double count);

struct Summary {
  Estimate median;
  Estimate mean;
  double minimum = 0, maximum = 0, p05 = 0, p95 = 0;
  double mad = 0;  // The median absolute deviation, unscaled.
  double deviation = 0;
};

Summary Summarize(std::span<const double> samples);

}  // namespace kerneldb
