#include "base/statistics.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numeric>
#include <vector>

namespace kerneldb {
namespace {

std::vector<double> OneTo(int count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

TEST(Statistics, WhatDisturbsBothSidesOfAPairCancels) {
  const std::vector<double> b = {10, 30, 20, 80, 10, 50, 10}, a = {11, 33, 22, 88, 11, 55, 11};
  for (const Estimate ratio : {MedianOfRatios(a, b), RatioOfMeans(a, b)}) {
    EXPECT_NEAR(ratio.low, 1.1, 1e-12);
    EXPECT_NEAR(ratio.high, 1.1, 1e-12);
  }
}

TEST(Statistics, ABusySpellDoesNotDrawARatioTowardsOne) {
  std::vector<double> a(100, 11), b(100, 10);
  for (int i = 20; i < 75; ++i) {
    a[i] += 40;
    b[i] += 40;
  }
  EXPECT_NEAR(MedianOfRatios(a, b).low, 1.1, 1e-12);
  EXPECT_NEAR(MedianOfRatios(b, a).high, 1 / 1.1, 1e-12);
}

TEST(Statistics, ASideThatIsOftenSlowByItselfIsNotExcused) {
  std::vector<double> a(100, 10);
  std::fill_n(a.begin() + 20, 55, 50);
  EXPECT_EQ(MedianOfRatios(a, std::vector<double>(100, 10)).value, 5);
}

TEST(Statistics, UndisturbedPairsHaveThePlainMedianAndItsInterval) {
  for (const int count : {6, 7, 20, 101}) {
    const Estimate plain = MedianOfSorted(OneTo(count));
    const Estimate ratio = MedianOfRatios(OneTo(count), std::vector<double>(count, 1));
    EXPECT_NEAR(ratio.value, plain.value, 1e-9);
    EXPECT_NEAR(ratio.low, plain.low, 1e-9);
    EXPECT_NEAR(ratio.high, plain.high, 1e-9);
  }
}

// The factors are those of the t distribution's tables.
TEST(Statistics, AFewPairsGetStudentsInterval) {
  for (const auto& [count, t] : {std::pair(3, 4.303), {4, 3.182}, {5, 2.776}}) {
    std::vector<double> ratios = OneTo(count);
    const double error = Summarize(ratios).deviation / std::sqrt(count);
    for (double& ratio : ratios) ratio = std::exp(ratio);
    const Estimate median = MedianOfRatios(ratios, std::vector<double>(count, 1));
    EXPECT_NEAR(std::log(median.high / median.value) / error, t, 0.01 * t);
  }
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
