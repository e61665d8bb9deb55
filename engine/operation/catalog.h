// Finds the operations that are libraries: the built-in ones, and a user's.
#pragma once

#include <memory>
#include <string>

#include "engine/operation/operation.h"

namespace kerneldb::engine {

// Throws an Error if none is installed.
Operations BuiltInOperations();
// By name or KernelBench number, ignoring case and punctuation. Throws a UsageError.
std::shared_ptr<const Operation> FindOperation(const std::string& name);
// A user's native `--problem`.
std::shared_ptr<const Operation> LoadOperation(const Path& file);

}  // namespace kerneldb::engine
