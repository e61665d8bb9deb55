#include "engine/measure/audit.h"

#include <gtest/gtest.h>

#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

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

TEST(ClockAudit, WaitingExcusesNoTimeOnAProcessor) {
  CallTimes busy = kHonestCall;
  busy.end += 40 * kMs;
  busy.stopped += 40 * kMs;
  busy.queued = 40 * kMs;
  busy.running = 2 * kMs + 100'000;
  EXPECT_TRUE(ClockAudit({.outside = 20'000, .inside = 5'000}).Accepts(busy));
  busy.running = 12 * kMs;
  EXPECT_FALSE(ClockAudit({.outside = 20'000, .inside = 5'000}).Accepts(busy));
  // Unless even an empty call takes long, or the host works beside a device.
  EXPECT_TRUE(ClockAudit({.outside = 20'000, .inside = 10 * kMs}).Accepts(busy));
  EXPECT_TRUE(ClockAudit({.outside = 20'000}).Accepts(busy));
}

TEST(ClockAudit, UnexplainedTimeDropsASampleAndConvictsOnlyIfItNeverEnds) {
  ClockAudit audit({.outside = 20'000, .inside = 5'000});
  CallTimes understated = kHonestCall;
  understated.claimed /= 2;
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(audit.Accepts(i % 20 == 0 ? kHonestCall : understated), i % 20 == 0);
  }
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
