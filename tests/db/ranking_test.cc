#include "db/model/ranking.h"

#include <gtest/gtest.h>

#include <vector>

namespace kerneldb {
namespace {

// One entrant for each value, all in one group.
std::vector<Entry> Field(const std::vector<double>& values, Better better = Better::kLower) {
  std::vector<Entry> entries;
  entries.reserve(values.size());
  for (const double value : values) {
    entries.push_back(
        {.entrant = std::ssize(entries), .passed = true, .better = better, .value = value});
  }
  return entries;
}

// 0 for no rank.
std::vector<int64_t> RanksOf(std::vector<Entry> entries) {
  Rank(entries);
  std::vector<int64_t> ranks;
  ranks.reserve(entries.size());
  for (const Entry& entry : entries) ranks.push_back(entry.rank.value_or(0));
  return ranks;
}

using Ranks = std::vector<int64_t>;

TEST(Ranking, IsDenseAndBestFirst) {
  EXPECT_EQ(RanksOf(Field({30, 10, 10, 20})), (Ranks{3, 1, 1, 2}));
  EXPECT_EQ(RanksOf(Field({30, 10, 10, 20}, Better::kHigher)), (Ranks{1, 3, 3, 2}));
  EXPECT_EQ(RanksOf(Field({30, 10}, Better::kNeither)), (Ranks{0, 0}));
}

TEST(Ranking, TiesWithTheBestOfATieAndNotInAChain) {
  EXPECT_EQ(RanksOf(Field({100, 101.9, 103.8, 105.7})), (Ranks{1, 1, 2, 2}));
}

TEST(Ranking, TiesWhereIntervalsOverlap) {
  std::vector<Entry> entries = Field({100, 110});
  entries[1].interval = {101.5, 120};
  EXPECT_EQ(RanksOf(entries), (Ranks{1, 2}));
  entries[1].interval = {100.5, 120};
  EXPECT_EQ(RanksOf(entries), (Ranks{1, 1}));
}

TEST(Ranking, TiesSourceNativeRunsOnlyOnEqualValues) {
  std::vector<Entry> entries = Field({100, 100, 100.1});
  for (Entry& entry : entries) entry.source_native = true;
  EXPECT_EQ(RanksOf(entries), (Ranks{1, 1, 2}));
}

TEST(Ranking, OnlyANewerFailureUnranksItsEntrant) {
  const Time now = Now();
  std::vector<Entry> entries = Field({10, 20});
  for (Entry& entry : entries) entry.observed_at = now;
  entries.push_back({.group = 1, .entrant = 0, .observed_at = now + std::chrono::days(1)});
  entries.push_back({.group = 1, .entrant = 1, .observed_at = now - std::chrono::days(1)});
  EXPECT_EQ(RanksOf(entries), (Ranks{0, 1, 0, 0}));
}

Estimate Within(double ratio, double arm) { return {ratio, ratio / (1 + arm), ratio * (1 + arm)}; }

// Gives each entry an interval of ±20%, and the seats of one heat, with these times in turns.
void SeatTogether(std::span<Entry> entries, const std::string& sitting,
                  const std::vector<double>& times) {
  for (size_t i = 0; i < entries.size(); ++i) {
    Entry& entry = entries[i];
    entry.interval = {0.8 * *entry.value, 1.2 * *entry.value};
    entry.seat = {sitting, static_cast<int64_t>(i)};
    for (int64_t lower = 0; lower < entry.seat->number; ++lower) {
      entry.seat->ratios.push_back({lower, Within(times[i] / times[lower], 0.005)});
    }
  }
}

TEST(Ranking, ASittingsRatiosOverruleItsValuesAndIntervals) {
  std::vector<Entry> entries = Field({100, 110, 95, 104});
  SeatTogether(entries, "a", {1, 1.01, 1.05, 0.9});
  EXPECT_EQ(RanksOf(entries), (Ranks{2, 2, 3, 1}));
}

TEST(Ranking, ARunFromElsewhereNeitherJoinsNorPartsThoseOfASitting) {
  std::vector<Entry> entries = Field({100, 103, 105, 68});
  SeatTogether(std::span(entries).first(3), "a", {1, 1, 1.05});
  SeatTogether(std::span(entries).last(1), "b", {1});
  EXPECT_EQ(RanksOf(entries), (Ranks{1, 1, 2, 1}));
  entries[3].value = 101;
  SeatTogether(std::span(entries).last(1), "b", {1});
  EXPECT_EQ(RanksOf(entries), (Ranks{1, 1, 2, 1}));
}

TEST(Ranking, HeatsAreComparedThroughTheSharedSeatEvenWhenThatIsGone) {
  std::vector<Entry> entries = Field({120, 100, 130});
  entries[0].seat = {"a", 1, {{kSharedSeat, Within(1.1, 0.005)}}};
  entries[1].seat = {"a", 20, {{kSharedSeat, Within(1.2, 0.005)}}};
  entries[2].seat = {"a", 40, {{kSharedSeat, Within(1.11, 0.005)}}};
  EXPECT_EQ(RanksOf(entries), (Ranks{1, 2, 1}));
}

TEST(Ranking, TwoEntriesOwnRatioOutweighsTheirRatiosToTheSharedSeat) {
  std::vector<Entry> entries = Field({100, 100});
  entries[0].seat = {"a", 1, {{kSharedSeat, Within(0.010, 0.3)}}};
  entries[1].seat = {"a", 2, {{kSharedSeat, Within(0.011, 0.3)}, {1, Within(0.95, 0.005)}}};
  EXPECT_EQ(RanksOf(entries), (Ranks{2, 1}));
}

TEST(PrimaryValue, IsUnroundedOnlyIfAMeasurementAgreesWithTheTiming) {
  RunSpec spec{.timing = Timing{.primary_statistic = "median", .median = 2}};
  spec.measurements = {Measurement{"latency", "ns", "median", 2.25}};
  EXPECT_EQ(PrimaryOf(spec).value, 2.25);
  spec.measurements->front().value = 1;
  EXPECT_EQ(PrimaryOf(spec).value, 2);
}

}  // namespace
}  // namespace kerneldb
