// Answers `kerneldb score`: KernelBench's figures for a campaign's samples.
//
// Each level, precision and set of rules is scored apart. A campaign that is refused, as for a
// baseline that does not fit, leaves the others to be scored. docs/answers.md has the figures.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/statistics.h"
#include "db/model/filter.h"
#include "db/store/database.h"

namespace kerneldb::query {

struct ScoreOptions {
  std::optional<std::string> baseline = "PyTorch eager";  // The entrant.
  bool needs_baseline = false;  // Otherwise a level that has none gets the figures that need none.
  std::optional<std::string> baseline_host;
  bool subset = false;  // Leave out the problems that were not evaluated.
  bool allow_other_hardware = false;
  bool custom_only = false;  // A sample that ran no kernel of its own has failed.
  int64_t best_of = 1;       // How many of the first samples a problem takes the best of.
  bool by_turn = false;      // Score the best attempt so far at each turn instead.
};

// How a sample did at all the sizes at which it ran.
struct SampleOutcome {
  std::string run_id, status;  // Of a run that failed, if one did.
  bool compiled = false;
  bool correct = false;
  std::optional<double> milliseconds;  // Only if it is correct and was timed.
  std::optional<double> baseline_ms;
  std::optional<double> speedup;
};

struct ProblemScore {
  std::string problem;  // "level1/48"
  std::string operation;
  std::optional<double> baseline_ms;
  int64_t samples = 0;
  int64_t correct_samples = 0;
  std::optional<SampleOutcome> counted;  // The first sample's, or the best's.
};

// The intervals say how far a figure could move on other problems of the same kind.
struct Score {
  std::string campaign;
  std::optional<int64_t> level;  // None for the sum of all levels.
  std::string dtype;
  std::string rules;  // Whose checks judged it: "kerneldb" or "kernelbench".
  std::string hardware;
  // Why there are no figures, with the remedy. The rest is then empty.
  std::optional<std::string> refusal;

  std::optional<int64_t> turn;
  bool has_baseline = false;
  std::string baseline_hardware;
  std::optional<std::string> baseline_host;
  // Those with a baseline time, or without a baseline those evaluated, in order. Never empty.
  std::vector<ProblemScore> problems;
  std::vector<std::string> left_out;  // The evaluated problems that have no baseline time.
  std::vector<std::string> cautions;

  int64_t Evaluated() const;
  int64_t Compiled() const;
  int64_t Correct() const;
  // Counts the evaluated problems that are not correct, by status.
  std::map<std::string, int64_t> Failures() const;
  // Returns the share of the problems that are correct and more than `p` times as fast.
  std::optional<Estimate> Fast(double p) const;
  std::vector<double> Speedups() const;
  std::optional<Estimate> GeomeanSpeedup() const;
  // Returns the fewest samples that an evaluated problem has.
  int64_t LargestK() const;
  // Returns the chance that one of k samples is correct, averaged over the problems. `k` is at most
  // LargestK.
  Estimate PassAt(int64_t k) const;
};

// Returns those of the samples that `filter` selects, by level and name.
std::vector<Score> ScoreCampaigns(const store::Database& database, const Filter& filter = {},
                                  const ScoreOptions& options = {});

// Returns a score over the problems of all levels, for each campaign that has several, all scored
// alike.
std::vector<Score> SumsOverLevels(std::span<const Score> scores);

}  // namespace kerneldb::query
