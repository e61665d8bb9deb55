// Reads eval_results.json: {problem number: record, or a list with a record for each sample}.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/import/importer.h"
#include "db/import/kernelbench/harness.h"

namespace kerneldb::kernelbench {

struct Sample {
  int64_t problem = 0;
  int64_t id = 0;
  std::string gpu;  // Empty if it names none.
  bool compiled = false;
  Status status = Status::kPassed;
  std::optional<std::string> message;
  std::optional<double> largest_difference;
  std::optional<TimingStats> stats;  // Absent if it was not timed.
};

bool HasSamples(const Json& problem);

// By problem, then id.
std::vector<Sample> ReadSamples(const Json& document, const ImportFile& file);

}  // namespace kerneldb::kernelbench
