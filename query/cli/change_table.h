// Prints judged changes, so that `gate` and `compare` have the same columns.
#pragma once

#include <span>
#include <string>

#include "query/answers/verdict.h"
#include "query/cli/table.h"

namespace kerneldb::query {

Style StyleOf(Verdict verdict);
Cell VerdictCell(Verdict verdict);  // It is empty for kNone.

// The table and Markdown formats are worded for people, and the others give plain numbers. Only the
// first `limit` changes are printed, but the `geomean` column is of them all.
void PrintChanges(Format format, std::span<const Change> changes, std::optional<int64_t> limit);

}  // namespace kerneldb::query
