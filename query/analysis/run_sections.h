// The sections of a run's page that set out its records.
#pragma once

#include <vector>

#include "query/analysis/run_page.h"

namespace kerneldb::query {

std::vector<PageSection> RunSections(const store::Database& database, const store::Result& result,
                                     const FullRun& records);

}  // namespace kerneldb::query
