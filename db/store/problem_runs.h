// The runs on KernelBench's numbered problems, as scores need them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/model/digest.h"
#include "db/store/database.h"
#include "db/store/filter.h"

namespace kerneldb::store {

struct ProblemRun {
  std::string run_id;
  std::optional<std::string> campaign;
  std::optional<int64_t> sample;
  int64_t level = 0;
  std::string problem;    // "level1/48"
  std::string operation;  // Its title.
  Digest workload;
  std::string protocol;  // Its name.
  std::string hardware;
  std::optional<std::string> host;
  std::optional<int64_t> threads;
  bool compiled = false;
  bool passed = false;
  std::optional<double> milliseconds;
};

// Both leave out trials and retracted runs, and give the newest first.

// The samples of campaigns.
std::vector<ProblemRun> SelectSamples(const Database& database, const Filter& filter);
// An entrant's runs on one level.
std::vector<ProblemRun> SelectEntrantRuns(const Database& database, const std::string& entrant,
                                          int64_t level);

}  // namespace kerneldb::store
