// A workload with fixed values, in a folder: case.json, which is {"set": {name: value}}, NAME.npy
// for each input, and optionally expected.npy for the first output.
#pragma once

#include "engine/operation/operation.h"

namespace kerneldb::engine {

// The built-in operations that have every parameter that the case sets.
Operations OperationsFitting(const Path& folder);

// Without expected.npy, the operation's reference gives the right answer.
Workload LoadCase(const Operation& operation, const Path& folder);

}  // namespace kerneldb::engine
