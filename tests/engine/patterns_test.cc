#include "engine/measure/patterns.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "engine/operation/native.h"

namespace kerneldb::engine {
namespace {

// Its timed inputs lie in [0, 1), and its check's in [-32, 32).
Workload MeanOver(double rows) {
  return FindOperation("mean-reduction")
      ->Instantiate({{{"batch_size", 2}, {"dim1", rows}, {"dim2", 37}, {"dim", 1}}});
}

std::vector<double> Drawn(const Workload& workload, Pattern pattern, uint64_t number) {
  const Tensors tensors(workload.inputs, workload.outputs);
  DrawInputs(workload, tensors, SeedFor(pattern, number << 20));
  std::vector<double> values(workload.inputs[0].Elements());
  tensors.inputs().tensors[0].Read(0, values);
  return values;
}

TEST(Patterns, ASeedDecidesTheInputsWhichStayInTheirDomain) {
  const Workload workload = MeanOver(700);
  for (const Pattern pattern : {Pattern::kOutliers, Pattern::kUneven, Pattern::kSparse}) {
    const std::vector<double> values = Drawn(workload, pattern, 1);
    EXPECT_EQ(values, Drawn(workload, pattern, 1));
    EXPECT_NE(values, Drawn(workload, pattern, 2));
    EXPECT_GE(std::ranges::min(values), -32);
    EXPECT_LT(std::ranges::max(values), 32);
  }
}

TEST(Patterns, OutliersAreFewAndOfBothSigns) {
  for (uint64_t number = 1; number < 10; ++number) {
    const std::vector<double> values = Drawn(MeanOver(700), Pattern::kOutliers, number);
    EXPECT_LT(std::ranges::min(values), -16);
    EXPECT_GT(std::ranges::max(values), 16);
    EXPECT_GT(std::abs(values.back()), 16);
    EXPECT_LT(std::ranges::count_if(values, [](double x) { return x < 0 || x >= 1; }), 60);
  }
}

TEST(Patterns, AnUnevenProbeHasNegativeLinesAlongEveryAxis) {
  const std::vector<double> values = Drawn(MeanOver(700), Pattern::kUneven, 1);
  EXPECT_LE(std::ranges::max(std::span(values).last(700 * 37)), 0);
  for (size_t i = 37 / 2; i < values.size(); i += 37) ASSERT_LE(values[i], 0);
  EXPECT_GT(std::ranges::max(values), 16);
}

TEST(Patterns, OnlyLongSumsAreMadeSparse) {
  const std::vector<double> values = Drawn(MeanOver(700), Pattern::kSparse, 1);
  EXPECT_GT(std::ranges::count(values, 0), 0.98 * values.size());
  EXPECT_NE(values.back(), 0);
  for (const double rows : {255, 256}) {
    const Workload workload = MeanOver(rows);
    const Tensors tensors(workload.inputs, workload.outputs);
    EXPECT_EQ(std::ranges::count(DerivedPatterns(workload, tensors), Pattern::kSparse),
              rows == 256);
  }
}

}  // namespace
}  // namespace kerneldb::engine
