// Judged changes, as `gate` and `compare` print them.
#pragma once

#include <span>
#include <string>

#include "query/answers/verdict.h"
#include "query/cli/table.h"

namespace kerneldb::query {

Style StyleOf(Verdict verdict);

// Formatted for people as a table or Markdown, and as plain numbers otherwise. The first `limit`
// are printed; `geomean` is of them all.
void PrintChanges(Format format, std::span<const Change> changes, std::optional<int64_t> limit);

}  // namespace kerneldb::query
