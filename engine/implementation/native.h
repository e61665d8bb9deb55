// Implementations that are shared libraries, or are compiled into one.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "engine/implementation/identity.h"
#include "engine/implementation/implementation.h"
#include "engine/operation/operation.h"

namespace kerneldb::engine {

// For every kind of device, by name.
Implementations BuiltInImplementations(const Operation& operation);

struct KernelOptions {
  Naming naming;
  std::vector<std::string> flags;
  // Each macro's values, in the order given. A macro with none is defined without a value.
  std::vector<std::pair<std::string, std::vector<std::string>>> defines;
};

// A user's source file or library: one implementation for each combination of the macros' values.
Implementations KernelImplementations(const Path& file, const KernelOptions& options);

}  // namespace kerneldb::engine
