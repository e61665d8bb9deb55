// Finds the baseline that a campaign may be scored against, or says why there is none.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/store/problem_runs.h"
#include "query/analysis/score.h"

namespace kerneldb::query {

struct ScoreBaseline {
  std::optional<std::string> refusal;
  std::string hardware;
  std::optional<std::string> host;
  std::map<std::string, store::ProblemRun> runs;  // By problem. Each passed, and has a time.
  std::vector<std::string> cautions;
};

// `samples` are those of one campaign on one level.
ScoreBaseline ChooseBaseline(const store::Database& database,
                             const std::vector<store::ProblemRun>& samples,
                             const ScoreOptions& options);

}  // namespace kerneldb::query
