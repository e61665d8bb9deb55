// What is reported about a set of timings.
#pragma once

#include <span>

namespace kerneldb::engine {

struct Estimate {
  double value = 0;
  double low = 0;  // The 95% confidence interval.
  double high = 0;

  // The interval's longer arm, as a share of the value.
  double Uncertainty() const;
};

struct Summary {
  Estimate median;
  Estimate mean;
  double minimum = 0, maximum = 0, p05 = 0, p95 = 0;
  double mad = 0;  // The median absolute deviation, unscaled.
  double deviation = 0;
};

// With the interval that SamplesOutsideInterval gives.
Estimate MedianOfSorted(std::span<const double> sorted);

Summary Summarize(std::span<const double> samples);

}  // namespace kerneldb::engine
