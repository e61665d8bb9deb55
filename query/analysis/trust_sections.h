// The sections of a run's page that say who vouches for it, and who doubts it.
#pragma once

#include <vector>

#include "query/analysis/run_page.h"

namespace kerneldb::query {

// From the page's result, remarks and signers.
std::vector<PageSection> TrustSections(const RunPage& page);

}  // namespace kerneldb::query
