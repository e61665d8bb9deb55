// Scores, as `score` prints them.
#pragma once

#include <string>
#include <vector>

#include "query/analysis/score.h"
#include "query/output/format.h"

namespace kerneldb::query {

// A row for each. `baseline` is the entrant that they are against, and none may be refused.
void PrintScores(const std::vector<Score>& scores, const std::string& baseline, Format format);
// A row for each of their problems.
void PrintProblemScores(const std::vector<Score>& scores, Format format);

}  // namespace kerneldb::query
