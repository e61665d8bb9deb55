#include "db/model/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

}  // namespace kerneldb
