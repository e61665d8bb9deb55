// The rows that `run`, `check` and `serve` give for the results of their jobs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/runner.h"
#include "query/answers/verdict.h"
#include "query/cli/result_table.h"

namespace kerneldb::query {

struct RunRow {
  const store::Result& run() const { return *result->run; }

  const engine::JobResult* result;
  Change change;  // Against its baseline.
};

// Returns one for each result that has a run.
std::vector<RunRow> JudgedRows(std::span<const engine::JobResult> results, double threshold);

// A table of new runs. `is_against` adds the columns of --against.
ResultTable NewRunTable(Format format, std::vector<ShownColumn> shown, bool is_against);
void AddNewRun(ResultTable& table, const RunRow& row, bool is_against);

// Returns the table of `check`.
Table CheckTable(Format format, std::span<const engine::JobResult> results);

}  // namespace kerneldb::query
