// Says why a run has its rank, or has none.
#pragma once

#include <span>
#include <string>

#include "db/store/result.h"

namespace kerneldb::query {

// `group` is the ranked runs of its comparison group, best first.
std::string RankReason(const store::Result& run, std::span<const store::Result> group);

}  // namespace kerneldb::query
