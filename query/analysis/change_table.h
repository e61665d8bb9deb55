// Judged changes, as `gate` and `compare` print them.
#pragma once

#include <span>
#include <string>

#include "query/analysis/verdict.h"
#include "query/output/table.h"

namespace kerneldb::query {

Style StyleOf(Verdict verdict);

// "1.25× ± 0.3%", where the uncertainty is the 95% interval's.
std::string RatioText(double ratio, std::optional<double> error);

// "1 regressed, 249 unchanged"
std::string CountVerdicts(std::span<const Change> changes);

// Formatted for people as a table or Markdown, and as plain numbers otherwise. The first `limit`
// are printed; `geomean` is of them all.
void PrintChanges(Format format, std::span<const Change> changes, std::optional<int64_t> limit);

}  // namespace kerneldb::query
