#include <gtest/gtest.h>

#include <vector>

#include "engine/measure/sampler.h"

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
    return NoiseWarning({}, samples, clues).value_or("").find(words) != std::string::npos;
  };
  EXPECT_EQ(NoiseWarning({}, steady, {.standing = standing}), std::nullopt);
  EXPECT_TRUE(says(jittery, {.standing = standing}, "the fan is off; turn it on"));
  EXPECT_TRUE(says(jittery, {.oversubscribed = true}, "lower --threads"));
  EXPECT_TRUE(says(steady, {.queued_share = 0.9}, "stop other programs"));
  EXPECT_TRUE(says(slowing, {.standing = standing}, "slower during the run"));
}

}  // namespace
}  // namespace kerneldb::engine
