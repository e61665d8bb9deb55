// An operation from a library that was built against <kerneldb/problem.h>.
#pragma once

#include <memory>
#include <vector>

#include "engine/operation/operation.h"

namespace kerneldb::engine {

// The library is loaded into this process, out of any kernel's reach, and stays loaded. `origin`
// is the file to name in errors. Without `sources`, the operation is built in.
std::shared_ptr<const Operation> LoadNativeOperation(const Path& origin, const Path& library,
                                                     std::vector<SourceFile> sources);

}  // namespace kerneldb::engine
