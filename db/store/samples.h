// The runs of campaigns and their baselines, with what a score needs of each.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/model/filter.h"
#include "db/store/database.h"

namespace kerneldb::store {

// A run on one of KernelBench's numbered problems.
struct ProblemRun {
  std::string run_id;
  std::optional<std::string> campaign;
  std::optional<int64_t> sample;
  std::optional<std::string> revision;
  int64_t turn = 1;  // One more than it has ancestors.
  int64_t level = 0;
  std::string problem;    // "level1/48"
  std::string operation;  // Its title.
  Digest workload;
  std::string protocol;  // Its name.
  bool source_native = false;
  std::string hardware;
  std::optional<std::string> host;
  std::optional<int64_t> threads;
  std::string status;
  bool compiled = false;
  bool passed = false;
  std::optional<double> milliseconds;
  std::optional<double> custom_share;
};

// These return the samples of campaigns, and an entrant's runs on one level. Both leave out trials
// and retracted runs, and give the newest first.
std::vector<ProblemRun> SelectSamples(const Database& database, const Filter& filter);
std::vector<ProblemRun> SelectEntrantRuns(const Database& database, const std::string& entrant,
                                          int64_t level, const Filter& filter);

}  // namespace kerneldb::store
