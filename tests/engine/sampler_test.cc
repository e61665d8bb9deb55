#include "engine/measure/sampler.h"

#include <gtest/gtest.h>

#include <functional>

#include "base/error.h"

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

  int CallsSoFar() const override { return checked_calls; }
  void Fail(const Failure& failure) override { status = failure.status; }

  Status status = Status::kPassed;
  double now = 1000;
  int checked_calls = 0;
  int warm_ups = 0;
  int samples = 0;
  std::optional<double> single;  // Overrides the time of a call outside a batch.
  std::function<bool(int)> is_dropped = [](int) { return false; };

 private:
  std::function<double(int)> time_of_;
};

Samples CollectFrom(FakeSubject& subject, const Protocol& protocol = {}, double bytes = 1e9) {
  std::mt19937_64 random(1);
  Subject* const alone[] = {&subject};
  return TimeInTurns(protocol, StoppingRule::For(protocol, bytes), alone, random,
                     [] { return false; })[0]
      .value();
}

double Jittery(int n) { return n % 2 == 0 ? 1e6 + n : 2e6 + n; }

TEST(StoppingRule, ASteadyKernelStopsAtTenSamples) {
  FakeSubject subject([](int) { return 1e6; });
  EXPECT_EQ(CollectFrom(subject).nanoseconds.size(), 10);
  EXPECT_GT(subject.warm_ups, 0);
}

TEST(StoppingRule, TheCallsOfChecksCountTowardsTheWarmUp) {
  for (const auto& [checked, warm_ups] : {std::pair(0, 25), {8, 17}, {100, 5}}) {
    FakeSubject subject([](int) { return 1e6; });
    subject.checked_calls = checked;
    CollectFrom(subject);
    EXPECT_EQ(subject.warm_ups, warm_ups);
  }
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
  EXPECT_THROW(CollectFrom(subject), std::bad_optional_access);
  EXPECT_EQ(subject.status, Status::kIncompleteEvidence);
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

}  // namespace
}  // namespace kerneldb::engine
