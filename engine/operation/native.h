// Operations that are written in C++ against <kerneldb/problem.h>: the built-in ones, and a user's.
//
// A problem's library is loaded into this process, where no kernel can reach its answers. It is
// therefore trusted: if its code crashes, the program says so and exits. It stays loaded, because
// threads that it started may outlive it.
#pragma once

#include <memory>
#include <string>

#include "base/process.h"
#include "engine/operation/operation.h"

namespace kerneldb::engine {

// Returns one for each folder of lib/kerneldb/kernels that has a problem.so: KernelBench's problems
// by number, and then any others by name. Throws an Error if none is installed.
Operations BuiltInOperations();

// Finds one by name or KernelBench number, ignoring case and punctuation. Throws a UsageError.
std::shared_ptr<const Operation> FindOperation(const std::string& name);

// Compiles and loads a user's problem, or loads a library. Throws an Error if it is faulty.
std::shared_ptr<const Operation> LoadOperation(const Path& file, Probes& probes);

// Gives the kFloat tensors of one of those operations another precision.
std::shared_ptr<const Operation> WithPrecision(std::shared_ptr<const Operation> operation,
                                               const Precision& precision);

// A stored case is a workload with fixed values, in a folder. It has case.json, which is
// {"set": {name: value}}, NAME.npy for each input, and optionally expected.npy for the first
// output. Without that, the operation's reference gives the right answer.
Workload LoadCase(const Operation& operation, const Path& folder);
// Returns the built-in operations that have every parameter that the case sets.
Operations OperationsFitting(const Path& folder);

}  // namespace kerneldb::engine
