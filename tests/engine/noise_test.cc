#include "engine/measure/noise.h"

#include <gtest/gtest.h>

#include <vector>

namespace kerneldb::engine {
namespace {

TEST(Noise, NamesTheLikeliestCauseAndItsRemedy) {
  const std::vector<NoiseSource> standing = {{"the fan is off", "turn it on"}};
  Samples steady{std::vector<double>(30, 1e6)}, jittery, slowing;
  for (int n = 0; n < 30; ++n) {
    jittery.nanoseconds.push_back((1 + n % 2) * 1e6 + n);
    slowing.nanoseconds.push_back(1e6 + 2e4 * n);
  }
  const auto says = [](const Samples& samples, const NoiseClues& clues, const char* words) {
    return DiagnoseNoise({}, samples, clues).value().Text().find(words) != std::string::npos;
  };
  EXPECT_FALSE(DiagnoseNoise({}, steady, {.standing = standing}));
  EXPECT_FALSE(DiagnoseNoise({}, slowing, {.ratio_uncertainty = 0.005}));
  EXPECT_TRUE(says(jittery, {.standing = standing}, "the fan is off; turn it on"));
  EXPECT_TRUE(says(jittery, {.oversubscribed = true}, "lower --threads"));
  const std::vector<double> waiting = {0, 0.5, 0.3};
  EXPECT_TRUE(says(steady, {.waiting_shares = waiting}, "stop other programs"));
  EXPECT_TRUE(says(slowing, {.standing = standing}, "slower during the run"));
}

constexpr Yardstick kUsual{1000, 2000};

store::MachinePast SteadyPast(size_t commands) { return {std::vector(commands, kUsual)}; }

TEST(Drift, IsAssumedWideUntilTheMachineHasAPast) {
  for (const size_t commands : {0, 4}) {
    const Drift drift = EstimateDrift(SteadyPast(commands), kUsual);
    EXPECT_TRUE(drift.is_assumed);
    EXPECT_EQ(drift.fraction, kAssumedDrift);
  }
  const Drift learnt = EstimateDrift(SteadyPast(5), kUsual);
  EXPECT_FALSE(learnt.is_assumed);
  EXPECT_NEAR(learnt.fraction, 0.01, 1e-9);
}

TEST(Drift, IsWideAtOnceOnAMachineThatIsUnusuallyBusy) {
  store::MachinePast past = SteadyPast(30);
  EXPECT_GE(EstimateDrift(past, Yardstick{1500, 2000}).fraction, 0.5);
  past.own_values.assign(30, 7);
  EXPECT_NEAR(EstimateDrift(past, Yardstick{1000, 3000}).fraction, 0.5, 1e-9);
}

TEST(Drift, AllowsForWaitingOnlyAsFarAsTheKernelWaited) {
  EXPECT_NEAR(EstimateDrift(SteadyPast(30), WithWaiting(kUsual, 0)).fraction, 0.01, 1e-9);
  EXPECT_NEAR(EstimateDrift(SteadyPast(30), WithWaiting(kUsual, 0.5)).fraction, 1, 0.1);
  EXPECT_EQ(WithWaiting(kUsual, 1).memory_ns, 10 * kUsual.memory_ns);
}

TEST(Drift, FollowsTheKernelsOwnPastWhereThatIsLongEnough) {
  store::MachinePast past = SteadyPast(10);
  past.own_values = {100, 110, 100, 110};
  EXPECT_GE(EstimateDrift(past, kUsual).fraction, 0.1);
  past.yardsticks[3].memory_ns *= 2;
  past.own_values.assign(10, 100);
  EXPECT_NEAR(EstimateDrift(past, kUsual).fraction, 0.01, 1e-9);
}

TEST(Drift, ComesFromOtherKernelsRepeatsWhereThereIsNoYardstick) {
  EXPECT_TRUE(EstimateDrift({.repeat_ratios = {1.02}}, {}).is_assumed);
  const Drift drift = EstimateDrift({.repeat_ratios = {1.02, 0.99, 1, 1.01, 1}}, {});
  EXPECT_FALSE(drift.is_assumed);
  EXPECT_NEAR(drift.fraction, 0.028, 0.001);
}

}  // namespace
}  // namespace kerneldb::engine
