#include "query/answers/verdict.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "query/answers/history.h"

namespace kerneldb::query {
namespace {

store::Observations RunsOf(const std::vector<double>& values, const std::string& unit = "ns") {
  store::Observations runs;
  runs.reserve(values.size());
  for (const double value : values) runs.push_back({.metric = {"", "", unit}, .value = value});
  return runs;
}

Verdict VerdictFor(store::Observations past, store::Observations candidate) {
  std::vector<Change> changes = {{{}, std::move(past), std::move(candidate)}};
  Judge(changes, kDefaultThreshold);
  return changes[0].verdict;
}

Verdict VerdictFor(const std::vector<double>& past, double candidate) {
  return VerdictFor(RunsOf(past), RunsOf({candidate}));
}

std::vector<size_t> ChangesIn(const store::Observations& runs) {
  std::vector<size_t> indices;
  for (const ChangePoint& point : FindChangePoints(runs)) indices.push_back(point.run);
  return indices;
}

// The runs' own values say the opposite, and their intervals say nothing.
Change PairedChange(double ratio, double arm) {
  std::vector<Change> changes = {{{}, RunsOf({100}), RunsOf({100 / ratio})}};
  changes[0].runs_before[0].interval = changes[0].runs_after[0].interval = {50, 200};
  changes[0].runs_after[0].run_row = 1;
  changes[0].seat_before = {"a", 0};
  changes[0].seat_after = {"a", 1, {{0, {ratio, ratio / (1 + arm), ratio * (1 + arm)}}}};
  Judge(changes, kDefaultThreshold);
  return changes[0];
}

TEST(Verdict, RunsOfOneSittingAreJudgedByTheirPairedRatio) {
  EXPECT_EQ(PairedChange(1.1, 0.02).verdict, Verdict::kRegressed);
  EXPECT_EQ(PairedChange(0.9, 0.02).verdict, Verdict::kImproved);
  EXPECT_EQ(PairedChange(1.02, 0.02).verdict, Verdict::kUnchanged);
  EXPECT_EQ(PairedChange(1.02, 0.04).verdict, Verdict::kInconclusive);
  EXPECT_EQ(PairedChange(1.1, 0.1).verdict, Verdict::kInconclusive);
  EXPECT_EQ(PairedChange(2, 0.1).verdict, Verdict::kRegressed);
  EXPECT_EQ(PairedChange(2, 0.25).ratio_high, 2.5);
}

TEST(Verdict, TooFewSamplesForAnIntervalLeaveTheDrift) {
  std::vector<Change> changes = {{{}, RunsOf({100}), RunsOf({115})}};
  changes[0].runs_after[0].run_row = 1;
  changes[0].seat_after = {.sitting = "a", .drift = Drift{0.2}};
  Judge(changes, kDefaultThreshold);
  EXPECT_EQ(changes[0].verdict, Verdict::kInconclusive);
}

class Simulation : public testing::Test {
 protected:
  static constexpr int kSeries = 250;

  // Draws each series' past, and a candidate that takes `slowdown` times as long.
  void Invoke(double slowdown, size_t past = 20) {
    for (size_t i = 0; i < changes_.size(); ++i) {
      const double time = 1000.0 * static_cast<double>(i + 1);
      Draw(changes_[i].runs_before, past, time, noise_[i]);
      Draw(changes_[i].runs_after, 1, time * slowdown, noise_[i]);
    }
    Judge(changes_, kDefaultThreshold);
  }

  void Draw(store::Observations& runs, size_t count, double time, double noise) {
    runs.resize(count, RunsOf({0})[0]);
    for (store::Observation& run : runs) run.value = time * (1 + noise * normal_(random_));
  }

  int64_t Regressions() const {
    return std::ranges::count(changes_, Verdict::kRegressed, &Change::verdict);
  }

  int FalseAlarms(int invocations, size_t past = 20) {
    int alarms = 0;
    for (int i = 0; i < invocations; ++i) {
      Invoke(1, past);
      alarms += Regressions() > 0 ? 1 : 0;
    }
    RecordProperty("false_alarms", alarms);
    return alarms;
  }

  std::mt19937_64 random_{20260305};
  std::normal_distribution<> normal_;
  std::vector<double> noise_ = std::vector(kSeries, 0.02);
  std::vector<Change> changes_{kSeries};
};

TEST_F(Simulation, UnderOnePercentOfInvocationsRaiseAFalseAlarm) { EXPECT_LT(FalseAlarms(500), 5); }

TEST_F(Simulation, CatchesNineteenOfTwentySlowdowns) {
  int64_t caught = 0;
  for (int i = 0; i < 20; ++i) {
    Invoke(1.2);
    caught += Regressions();
  }
  RecordProperty("caught", static_cast<int>(caught));
  EXPECT_GE(caught, 0.95 * 20 * kSeries);
}

TEST_F(Simulation, ShortPastsBorrowTheSpreadOfTheOthers) { EXPECT_LT(FalseAlarms(200, 4), 10); }

TEST_F(Simulation, AQuietSeriesAmongNoisyOnesKeepsItsOwnBar) {
  std::ranges::fill(noise_, 0.06);
  noise_[0] = 0.003;
  Invoke(1.1);
  EXPECT_EQ(changes_[0].verdict, Verdict::kRegressed);
  EXPECT_LT(Regressions(), 5);
}

TEST_F(Simulation, FindsStepsAndNoneInNoise) {
  store::Observations runs;
  Draw(runs, 1000, 100, 0.02);
  EXPECT_EQ(ChangesIn(runs), std::vector<size_t>());
  for (size_t i = 600; i < 604; ++i) *runs[i].value *= 1.2;
  for (size_t i = 900; i < 1000; ++i) *runs[i].value *= 0.85;
  EXPECT_EQ(ChangesIn(runs), (std::vector<size_t>{600, 604, 900}));
}

TEST(VerdictTest, NeedsBothTheThresholdAndTheSpread) {
  EXPECT_EQ(VerdictFor({100, 100.1, 99.9, 100}, 104), Verdict::kUnchanged);
  EXPECT_EQ(VerdictFor({100, 100.1, 99.9, 100}, 106), Verdict::kRegressed);
  EXPECT_EQ(VerdictFor({100, 100.1, 99.9, 100}, 94), Verdict::kImproved);
  EXPECT_EQ(VerdictFor({100, 108, 93, 104, 96}, 112), Verdict::kUnchanged);
  EXPECT_EQ(VerdictFor({100, 108, 93, 104, 96}, 150), Verdict::kRegressed);
}

TEST(VerdictTest, JudgesAgainstTheCurrentLevel) {
  EXPECT_EQ(VerdictFor({200, 201, 199, 200, 200, 100, 101}, 115), Verdict::kRegressed);
  EXPECT_EQ(VerdictFor({100, 101, 100, 100, 99, 130, 131}, 130), Verdict::kUnchanged);
}

TEST(VerdictTest, OneSpikeNeitherBlindsItNorMovesTheLevel) {
  EXPECT_EQ(VerdictFor({100, 101, 300, 100, 99, 100}, 110), Verdict::kRegressed);
  EXPECT_EQ(VerdictFor({100, 101, 100, 99, 100, 50}, 100), Verdict::kUnchanged);
}

TEST(VerdictTest, ProgressAcrossRevisionsIsNoNoise) {
  store::Observations past = RunsOf({1000, 500, 200, 100});
  for (store::Observation& run : past) run.revision = std::to_string(*run.value);
  EXPECT_EQ(ChangesIn(past), (std::vector<size_t>{1, 2, 3}));
  EXPECT_EQ(VerdictFor(past, RunsOf({115})), Verdict::kRegressed);
}

TEST(VerdictTest, FarBeyondEveryEarlierRunIsNeverNoise) {
  EXPECT_EQ(VerdictFor({100, 50}, 200), Verdict::kRegressed);
}

TEST(VerdictTest, AWideIntervalIsNoiseToo) {
  store::Observations candidate = RunsOf({110});
  candidate[0].interval = {90, 130};
  EXPECT_EQ(VerdictFor(RunsOf({100}), candidate), Verdict::kUnchanged);
}

TEST(VerdictTest, GivesTheEndsOfAnIntervalThatIsTooWideForAPercentage) {
  EXPECT_EQ(RatioText(3, std::log(1.5) / kErrorsIn95), "3.00× ± 50%");
  EXPECT_EQ(RatioText(3, std::log(2.5) / kErrorsIn95), "3.00× (1.20× to 7.50×)");
}

TEST(VerdictTest, MindsTheUnit) {
  const auto judged = [](const char* before, const char* after) {
    return VerdictFor(RunsOf({100}, before), RunsOf({50}, after));
  };
  EXPECT_EQ(judged("bytes_per_s", "bytes_per_s"), Verdict::kRegressed);
  EXPECT_EQ(judged("us", "ms"), Verdict::kRegressed);
  EXPECT_EQ(judged("count", "count"), Verdict::kNone);
  EXPECT_EQ(judged("ns", "bytes_per_s"), Verdict::kNone);
}

}  // namespace
}  // namespace kerneldb::query
