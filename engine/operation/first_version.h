// Problems that were built against version 1 of <kerneldb/problem.h>.
#pragma once

#include <kerneldb/problem.h>

namespace kerneldb::engine {

// Takes what such a library's kerneldb_problem(1) returned. The result lasts for ever, as that
// does.
const Problem* FromFirstVersion(const void* problem);

}  // namespace kerneldb::engine
