#include "engine/measure/yardstick_log.h"

#include <gtest/gtest.h>

namespace kerneldb::engine {
namespace {

YardstickPass Pass(double ended, std::vector<double> bandwidths, double flops = 100) {
  return {
      .speeds = {.flops_per_second = flops}, .ended = ended, .bandwidths = std::move(bandwidths)};
}

// The kernel reads 1200 bytes as fast as the machine can at the moment.
TEST(CeilingsDuring, FindAKernelAtTheLimitWhereTheLimitMoves) {
  const std::vector<YardstickPass> passes = {Pass(0, {40}), Pass(2, {40}), Pass(4, {40}),
                                             Pass(5, {80}), Pass(7, {80})};
  const Samples samples{.nanoseconds = {30, 30, 15}, .ends = {1, 3, 6}};
  EXPECT_DOUBLE_EQ(CeilingsDuring(samples, passes).bytes_per_second, 40);
}

TEST(CeilingsDuring, LeaveOutPassesThatNoSampleWasNear) {
  const std::vector<YardstickPass> passes = {Pass(0, {10}, 100), Pass(2, {30}, 300),
                                             Pass(3, {90}, 900), Pass(4, {90}, 900)};
  const Ceilings ceilings = CeilingsDuring({.nanoseconds = {5}, .ends = {1}}, passes);
  EXPECT_DOUBLE_EQ(ceilings.bytes_per_second, 20);
  EXPECT_DOUBLE_EQ(ceilings.flops_per_second, 200);
}

TEST(CeilingsDuring, TakeTheNearestPassBeyondEitherEnd) {
  const std::vector<YardstickPass> passes = {Pass(1, {10}), Pass(2, {30})};
  EXPECT_DOUBLE_EQ(CeilingsDuring({.nanoseconds = {5}, .ends = {0}}, passes).bytes_per_second, 10);
  EXPECT_DOUBLE_EQ(CeilingsDuring({.nanoseconds = {5}, .ends = {3}}, passes).bytes_per_second, 30);
}

TEST(CeilingsDuring, PreferTheUsuallyBestWayOfReadingToALuckyOne) {
  const std::vector<YardstickPass> passes = {Pass(0, {99, 50}), Pass(2, {40, 50}),
                                             Pass(4, {40, 50})};
  EXPECT_DOUBLE_EQ(CeilingsDuring({.nanoseconds = {5}, .ends = {1}}, passes).bytes_per_second, 50);
}

}  // namespace
}  // namespace kerneldb::engine
