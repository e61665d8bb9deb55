// What `gate` judges, and against what.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "db/store/filter.h"
#include "query/analysis/verdict.h"

namespace kerneldb::query {

struct GateRequest {
  store::Filter filter;                          // Narrows the candidates, and what they lack.
  std::map<std::string, std::string> candidate;  // Labels; without any, the latest import.
  std::map<std::string, std::string> against;    // Labels; without any, each series' past.
};

struct GateSides {
  std::string candidate;  // In words: "commit=5d1c", "import 3 (kerneldb run mamba2)".
  std::string baseline;
  std::vector<Change> changes;  // Not yet judged.
  int64_t backdated = 0;        // Series whose whole past is dated after the candidate.
};

GateSides FindGateSides(const store::Database& database, const GateRequest& request);

}  // namespace kerneldb::query
