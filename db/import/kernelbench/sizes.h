// Decides which problem, at which sizes, each entry of a results file is about.
#pragma once

#include <optional>
#include <span>

#include "db/import/importer.h"
#include "db/import/kernelbench/problem.h"

namespace kerneldb::kernelbench {

struct TimedProblem {
  Problem problem;
  std::optional<double> milliseconds;
};

// The level and file of the problem with this number: in --problems, else in the catalog.
Problem ProblemNumbered(int64_t level, int64_t number, const ImportOptions& options);

// Given each problem's level and file, fills in its module: from --problems, else the catalog.
// Where there is none, or the times cannot be of the pinned sizes, it warns and leaves it out.
void IdentifyProblems(std::span<TimedProblem> entries, const ImportFile& file);

}  // namespace kerneldb::kernelbench
