#include "base/statistics.h"

#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <vector>

namespace kerneldb {
namespace {

std::vector<double> OneTo(int count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

// The ranks are those of the sign test's tables.
TEST(Statistics, TheMediansIntervalLiesBetweenTheRightOrderStatistics) {
  for (const auto& [count, low, high] : std::vector<std::array<int, 3>>{{1, 1, 1},
                                                                        {3, 1, 3},
                                                                        {6, 1, 6},
                                                                        {10, 2, 9},
                                                                        {20, 6, 15},
                                                                        {100, 40, 61},
                                                                        {2000, 956, 1045}}) {
    const Estimate median = MedianOfSorted(OneTo(count));
    EXPECT_EQ(median.value, (count + 1) / 2.0);
    EXPECT_EQ(median.low, low) << count;
    EXPECT_EQ(median.high, high) << count;
  }
}

TEST(Statistics, Summarizes) {
  const Summary summary = Summarize(std::vector<double>{4, 1, 100, 2, 3});
  EXPECT_EQ(summary.median.value, 3);
  EXPECT_EQ(summary.mean.value, 22);
  EXPECT_EQ(summary.mad, 1);
  EXPECT_DOUBLE_EQ(summary.p05, 1.2);
  EXPECT_DOUBLE_EQ(summary.p95, 80.8);
  EXPECT_NEAR(summary.deviation, 43.6177, 1e-4);
}

}  // namespace
}  // namespace kerneldb
