// Sittings of fake kernels, on a fake machine whose speed drifts.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "db/model/ranking.h"
#include "engine/measure/noise.h"
#include "engine/measure/sampler.h"

namespace kerneldb::engine {
namespace {

// Its speed wanders by about a fifth within seconds. Each call has a jitter of its own too, and one
// in twenty is interrupted.
class DriftingMachine {
 public:
  double Run(double nanoseconds) {
    const double taken = nanoseconds * std::exp(slowness_ + jitter * normal_(random)) *
                         (random() % 20 == 0 ? 1.5 : 1);
    Wait(taken * 1e-9 + 5e-3);
    return taken;
  }

  void Wait(double seconds) {
    now += seconds;
    const double kept = std::exp(-seconds / 3);
    slowness_ = kept * slowness_ + 0.1 * std::sqrt(1 - kept * kept) * normal_(random);
  }

  double now = 0;
  double jitter = 0.03;
  std::mt19937_64 random{20261226};

 private:
  std::normal_distribution<> normal_;
  double slowness_ = 0;
};

class FakeKernel : public Subject {
 public:
  FakeKernel(DriftingMachine& machine, double nanoseconds, std::vector<const FakeKernel*>& turns)
      : machine_(machine), nanoseconds_(nanoseconds), turns_(turns) {}

  double Now() override { return machine_.now; }
  void BeginTurn() override { turns_.push_back(this); }
  void EndTurn(bool is_last) override { last_turns += is_last ? 1 : 0; }
  double WarmUp() override { return machine_.Run(nanoseconds_); }
  std::optional<double> Sample(int /*calls*/) override {
    if (--samples_until_crash == 0) throw Failure{Status::kRuntimeError};
    return machine_.Run(nanoseconds_);
  }
  void Fail(const Failure& /*failure*/) override { ++failures; }

  int samples_until_crash = -1;
  int failures = 0;
  int last_turns = 0;

 private:
  DriftingMachine& machine_;
  double nanoseconds_;
  std::vector<const FakeKernel*>& turns_;
};

class Turns : public testing::Test {
 protected:
  static constexpr int kTrials = 100;

  void Enter(const std::vector<double>& milliseconds) {
    kernels_.clear();
    turns_.clear();
    for (const double each : milliseconds) kernels_.emplace_back(machine_, each * 1e6, turns_);
  }

  // Returns the seconds that it took. The yardstick sees the same machine as the kernels.
  double Sit() {
    std::vector<Subject*> subjects;
    subjects.reserve(kernels_.size());
    for (FakeKernel& kernel : kernels_) subjects.push_back(&kernel);
    std::vector<double> passes;
    const double start = machine_.now;
    samples_ = TimeInTurns(protocol_, rule_, subjects, machine_.random, [&] {
      if (turns_.size() % 25 != 0 && !passes.empty()) return false;
      passes.push_back(machine_.Run(1e6));
      return true;
    });
    yardstick_ = {Median(passes), Median(passes)};
    return machine_.now - start;
  }

  // Returns the sitting's runs as ranks see them, and makes it part of the machine's past.
  std::vector<Entry> Invoke(const std::vector<double>& milliseconds) {
    machine_.Wait(60);
    Enter(milliseconds);
    Sit();
    std::vector<SeatSamples> heat;
    heat.reserve(samples_.size());
    for (const auto& samples : samples_) heat.push_back({std::ssize(heat), *samples});
    std::vector<Entry> entries;
    for (const SeatSamples& seat : heat) {
      const auto [value, low, high] =
          WithDrift(Summarize(seat.samples.nanoseconds).median, EstimateDrift(past_, yardstick_));
      entries.push_back({.entrant = next_entrant_++,
                         .passed = true,
                         .better = Better::kLower,
                         .value = value,
                         .interval = {{low, high}},
                         .seat = Seat{std::to_string(past_.yardsticks.size()), seat.number,
                                      RatiosToLowerSeats(protocol_, seat, heat)}});
    }
    past_.yardsticks.push_back(yardstick_);
    Rank(entries);
    return entries;
  }

  Estimate Ratio(size_t a, size_t b) const {
    return protocol_.Ratio(*samples_[a], *samples_[b]).value();
  }

  DriftingMachine machine_;
  Protocol protocol_;
  StoppingRule rule_ = StoppingRule::For(protocol_, 1e6);
  std::deque<FakeKernel> kernels_;
  std::vector<const FakeKernel*> turns_;
  std::vector<std::optional<Samples>> samples_;
  Yardstick yardstick_;
  store::MachinePast past_;
  int64_t next_entrant_ = 0;
};

TEST_F(Turns, TwinsTieAndFivePercentMoreWorkIsBehind) {
  for (const double jitter : {0.03, 0.15}) {
    machine_.jitter = jitter;
    int tied = 0, behind = 0, ahead = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      const std::vector<Entry> entries = Invoke({2, 2, 2.1});
      tied += entries[0].rank == entries[1].rank;
      behind += entries[2].rank > entries[0].rank;
      ahead += entries[2].rank < std::max(entries[0].rank, entries[1].rank);
    }
    EXPECT_GE(tied, 95) << jitter;
    EXPECT_GE(behind, 90) << jitter;
    EXPECT_EQ(ahead, 0) << jitter;
  }
}

TEST_F(Turns, IntervalsHoldFromOneInvocationToTheNext) {
  std::vector<Entry> runs;
  std::vector<double> values;
  for (int trial = 0; trial <= kTrials; ++trial) {
    values.push_back(*runs.emplace_back(Invoke({2})[0]).value);
  }
  const double median = Median(values);
  int tied = 0, holding = 0, close = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<Entry> pair = {runs[trial], runs[trial + 1]};
    Rank(pair);
    tied += pair[0].rank == pair[1].rank;
    holding += (*pair[0].interval)[0] <= median && median <= (*pair[0].interval)[1];
    close += std::abs(values[trial] / median - 1) < 0.02;
  }
  EXPECT_GE(tied, 90);
  EXPECT_GE(holding, 85);
  EXPECT_LT(close, 50);  // So the machine did drift.
  EXPECT_LT(Invoke({2})[0].interval->at(1), 2 * median);
}

TEST_F(Turns, EachRoundHasEveryEntrantOnceInANewOrder) {
  protocol_.kind = Protocol::kKernelBench;
  rule_ = StoppingRule::For(protocol_, 1e6);
  Enter({1, 2, 3});
  Sit();
  ASSERT_EQ(turns_.size(), 3 * (1 + kKernelBenchSamples));
  std::set<std::vector<const FakeKernel*>> orders;
  for (auto round = turns_.begin(); round != turns_.end(); round += 3) {
    EXPECT_TRUE(std::is_permutation(round, round + 3, turns_.begin()));
    orders.emplace(round, round + 3);
  }
  EXPECT_EQ(orders.size(), 6);
  EXPECT_NEAR(Ratio(2, 0).value, 3, 0.15);
}

TEST_F(Turns, OneThatFailsDropsOutAlone) {
  Enter({1, 1, 2});
  kernels_[1].samples_until_crash = 5;
  Sit();
  EXPECT_FALSE(samples_[1]);
  EXPECT_EQ(kernels_[1].failures, 1);
  EXPECT_EQ(kernels_[0].last_turns + kernels_[2].last_turns, 2);
  EXPECT_NEAR(Ratio(2, 0).value, 2, 0.06);
}

TEST_F(Turns, ASittingEndsAsSoonAsItsRatiosAreSettled) {
  machine_.jitter = 0.002;
  Enter({1, 1.5});
  EXPECT_LT(Sit(), 0.8);
  machine_.jitter = 0.05;
  Enter({1, 1.02});
  EXPECT_GT(Sit(), 2);
}

TEST_F(Turns, ARatioInDoubtGetsOvertimeButNotForEver) {
  machine_.jitter = 1;
  Enter({1, 1});
  EXPECT_NEAR(Sit(), 2 * rule_.seconds + rule_.overtime_seconds, 0.6);
}

TEST_F(Turns, ASlowEntrantDoesNotCutTheOthersShort) {
  Enter({5000, 1, 1.05});
  Sit();
  EXPECT_EQ(samples_[0]->nanoseconds.size(), 3);
  EXPECT_GT(Ratio(0, 1).low, 1000);
  EXPECT_GT(Ratio(2, 1).low, 1.01);
}

TEST_F(Turns, WhereEachTurnStartsAWorkerThereAreSix) {
  rule_ = rule_.WithRestarts();
  Enter({1, 2});
  Sit();
  EXPECT_EQ(turns_.size(), 2 * 6);
  EXPECT_EQ(samples_[0]->nanoseconds.size(), 100);
  EXPECT_GT(Ratio(1, 0).low, 1.5);
}

TEST(StoppingRule, RoundsAloneSettleOnlyAClearGap) {
  const StoppingRule rule = StoppingRule::For({}, 0);
  const Estimate clear = {2, 1.9, 2.1}, doubtful = {1.02, 1.005, 1.035};
  EXPECT_FALSE(rule.IsSettled(clear, 0.3, 29));
  EXPECT_TRUE(rule.IsSettled(clear, 0.3, 30));
  EXPECT_FALSE(rule.ForVerdicts().IsSettled(clear, 0.3, 99));
  EXPECT_TRUE(rule.ForVerdicts().IsSettled(clear, 0.3, 100));
  EXPECT_TRUE(rule.IsSettled(clear, 1, 10));
  EXPECT_TRUE(rule.IsSettled({0.5, 0.47, 0.53}, 0.3, 100));
  EXPECT_FALSE(rule.IsSettled({1.08, 1.05, 1.11}, 0.3, 1000));
  EXPECT_FALSE(rule.IsSettled(doubtful, 1, 1000));
  // `gate` would call this one inconclusive, for its long arm.
  EXPECT_FALSE(rule.ForVerdicts().IsSettled({0.509, 0.508, 0.841}, 0.3, 100));
}

}  // namespace
}  // namespace kerneldb::engine
