// Answers `kerneldb score`: KernelBench's figures for a campaign's samples on one level.
//
// A speed-up means nothing against a baseline from other hardware, sizes or precision, and such a
// figure would end up in a paper. So a campaign without a fitting baseline is refused, with the
// remedy, and the other campaigns are still scored. docs/scores.md defines the figures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/model/filter.h"
#include "db/store/database.h"

namespace kerneldb::query {

struct ScoreOptions {
  std::string baseline = "PyTorch eager";  // The entrant.
  std::optional<std::string> baseline_host;
  bool subset = false;  // Leave out the problems that were not evaluated.
  bool allow_other_hardware = false;
  bool custom_only = false;  // A sample that ran no kernel of its own has failed.
};

struct ProblemScore {
  std::string problem;  // "level1/48"
  std::string operation;
  double baseline_ms = 0;
  int64_t samples = 0;
  int64_t correct_samples = 0;

  // Of the first sample.
  std::optional<std::string> run_id;  // Absent if it was not evaluated.
  bool compiled = false;
  bool correct = false;
  std::optional<double> milliseconds;  // Only if it is correct and was timed.
  std::optional<double> speedup;
};

struct Score {
  std::string campaign;
  int64_t level = 0;
  std::string hardware;
  // Why there are no figures, with the remedy. The rest is then empty.
  std::optional<std::string> refusal;

  std::string baseline_hardware;
  std::optional<std::string> baseline_host;
  std::vector<ProblemScore> problems;  // Those with a baseline, in order. Never empty.
  std::vector<std::string> cautions;

  int64_t Evaluated() const;
  int64_t Compiled() const;
  int64_t Correct() const;
  // Returns the share of the problems whose first sample is correct and more than `p` times as
  // fast.
  double Fast(double p) const;
  std::optional<double> GeomeanSpeedup() const;
  // Returns the fewest samples that an evaluated problem has.
  int64_t LargestK() const;
  // Returns the chance that one of k samples is correct, averaged over the problems. `k` is at most
  // LargestK.
  double PassAt(int64_t k) const;
};

// Returns one for each campaign and level among the samples that `filter` selects, by level and
// name.
std::vector<Score> ScoreCampaigns(const store::Database& database, const Filter& filter = {},
                                  const ScoreOptions& options = {});

}  // namespace kerneldb::query
