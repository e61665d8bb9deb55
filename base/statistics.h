// Statistics of a set of timings. The runner, the importers and the analyses all use these, so a
// median and its interval mean the same wherever a run came from.
//
// Every function needs at least one sample.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kerneldb {

double Median(std::vector<double> values);

// The median's 95% interval lies between two order statistics, and so assumes no distribution.
// This returns how many of `count` sorted samples lie beyond each. Under six, not even their whole
// range reaches 95%.
size_t SamplesOutsideInterval(size_t count);

// A value, and the ends of its 95% confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;

  // Returns the interval's longer arm, as a share of the value.
  double Uncertainty() const;
};

Estimate MedianOfSorted(std::span<const double> sorted);

struct Summary {
  Estimate median;
  Estimate mean;
  double minimum = 0, maximum = 0, p05 = 0, p95 = 0;
  double mad = 0;  // The median absolute deviation, unscaled.
  double deviation = 0;
};

Summary Summarize(std::span<const double> samples);

}  // namespace kerneldb
