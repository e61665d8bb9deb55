#include <gtest/gtest.h>

#include <functional>
#include <numeric>

#include "db/model/error.h"
#include "engine/failure.h"
#include "engine/timing/audit.h"
#include "engine/timing/noise.h"
#include "engine/timing/sampler.h"

namespace kerneldb::engine {
namespace {

// A kernel whose n-th sample takes time_of(n) nanoseconds a call, on a clock that only it moves.
class FakeSubject : public Subject {
 public:
  explicit FakeSubject(std::function<double(int)> time_of) : time_of_(std::move(time_of)) {}

  double Now() override { return now; }
  double WarmUp() override {
    ++warm_ups;
    now += single.value_or(time_of_(0)) * 1e-9;
    return single.value_or(time_of_(0));
  }
  std::optional<double> Sample(int calls) override {
    const double each = calls == 1 && single ? *single : time_of_(samples);
    now += each * calls * 1e-9 + 1e-3;
    return is_dropped(samples++) ? std::nullopt : std::optional(each);
  }

  double now = 1000;
  int warm_ups = 0;
  int samples = 0;
  std::optional<double> single;  // Overrides the time of a call outside a batch.
  std::function<bool(int)> is_dropped = [](int) { return false; };

 private:
  std::function<double(int)> time_of_;
};

Samples CollectFrom(FakeSubject& subject, const Protocol& protocol = {}, double bytes = 1e9) {
  return Collect(protocol, StoppingRule::For(protocol, bytes), subject);
}

double Jittery(int n) { return n % 2 == 0 ? 1e6 + n : 2e6 + n; }

TEST(StoppingRule, ASteadyKernelStopsAtTenSamples) {
  FakeSubject subject([](int) { return 1e6; });
  EXPECT_EQ(CollectFrom(subject).nanoseconds.size(), 10);
  EXPECT_GT(subject.warm_ups, 0);
}

TEST(StoppingRule, SamplingGoesOnUntilTheIntervalIsWithinHalfAPercent) {
  FakeSubject subject([](int n) { return 1e6 * (1 + 0.004 * (n * 7 % 11)); });
  std::vector<double> times = CollectFrom(subject).nanoseconds;
  EXPECT_GT(times.size(), 10);
  EXPECT_LE(Summarize(times).median.Uncertainty(), 0.005);
  times.pop_back();
  EXPECT_GT(Summarize(times).median.Uncertainty(), 0.005);
}

TEST(StoppingRule, NoiseEndsAtTheTimeLimitForTheWorkloadsSize) {
  for (const auto& [bytes, seconds] : {std::pair(63e6, 2), std::pair(64e6, 15)}) {
    FakeSubject subject(Jittery);
    CollectFrom(subject, {}, bytes);
    EXPECT_NEAR(subject.now - 1000, seconds + 0.002, 0.002);
  }
}

TEST(StoppingRule, ASlowKernelStillGetsThreeSamples) {
  FakeSubject subject([](int) { return 60e9; });
  EXPECT_EQ(CollectFrom(subject).nanoseconds.size(), 3);
  EXPECT_EQ(subject.warm_ups, 1);
}

TEST(StoppingRule, KernelBenchTakesAHundredAfterFiveAndOne) {
  FakeSubject subject([](int n) { return 1e9 + n; });
  const Samples samples = CollectFrom(subject, {Protocol::kKernelBench});
  EXPECT_EQ(subject.warm_ups, 5);
  EXPECT_EQ(samples.nanoseconds.size(), 100);
  EXPECT_EQ(samples.nanoseconds.front(), 1e9 + 1);
}

TEST(Sampler, DroppedSamplesAreReplacedButNotForEver) {
  FakeSubject subject([](int) { return 1e6; });
  subject.is_dropped = [](int n) { return n < 4; };
  const Samples samples = CollectFrom(subject);
  EXPECT_EQ(samples.nanoseconds.size(), 10);
  EXPECT_EQ(samples.dropped, 4);
  subject.is_dropped = [](int) { return true; };
  EXPECT_THROW(CollectFrom(subject), Error);
}

TEST(Sampler, OnlyShortWarmCallsAreBatched) {
  FakeSubject brief([](int) { return 100; }), lengthy([](int) { return 10'000; });
  EXPECT_EQ(CollectFrom(brief, {.cold = false}).calls_per_sample, 500);
  EXPECT_EQ(CollectFrom(brief, {.cold = true}).calls_per_sample, 1);
  EXPECT_EQ(CollectFrom(lengthy, {.cold = false}).calls_per_sample, 1);
}

TEST(Sampler, ABatchThatIsAnsweredFromMemoryIsNotBelieved) {
  FakeSubject subject([](int) { return 100; });
  subject.single = 2500;
  EXPECT_EQ(Summarize(CollectFrom(subject, {.cold = false}).nanoseconds).median.value, 2500);
}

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

TEST(Noise, NamesTheLikeliestCauseAndItsRemedy) {
  const std::vector<NoiseSource> standing = {{"the fan is off", "turn it on"}};
  Samples steady{std::vector<double>(30, 1e6)}, jittery, slowing;
  for (int n = 0; n < 30; ++n) {
    jittery.nanoseconds.push_back(Jittery(n));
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

constexpr int64_t kMs = 1'000'000;
constexpr CallTimes kHonestCall = {.resumed = 0,
                                   .begin = 50'000,
                                   .end = 2 * kMs + 60'000,
                                   .stopped = 2 * kMs + 90'000,
                                   .claimed = 2 * kMs};

TEST(ClockAudit, WaitingForAProcessorIsNoLie) {
  ClockAudit audit({.outside = 20'000, .inside = 5'000});
  CallTimes delayed = kHonestCall;
  delayed.stopped += 40 * kMs;
  delayed.queued = 40 * kMs;
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(audit.Accepts(delayed));
}

TEST(ClockAudit, UnexplainedTimeDropsASampleAndConvictsOnlyIfItNeverEnds) {
  ClockAudit audit({.outside = 20'000, .inside = 5'000});
  CallTimes understated = kHonestCall;
  understated.claimed /= 2;
  for (int i = 0; i < 1000; ++i)
    ASSERT_EQ(audit.Accepts(i % 20 == 0 ? kHonestCall : understated), i % 20 == 0);
  const auto persist = [&] {
    for (int i = 0; i < 100; ++i) audit.Accepts(understated);
  };
  EXPECT_THROW(persist(), Failure);
}

TEST(ClockAudit, AReadingFromOutsideTheRequestConvictsAtOnce) {
  CallTimes early = kHonestCall;
  early.begin = -1;
  EXPECT_THROW(ClockAudit({}).Accepts(early), Failure);
}

}  // namespace
}  // namespace kerneldb::engine
