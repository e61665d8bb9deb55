// The kernel that `kerneldb new` writes.
#pragma once

#include <string>

#include "engine/operation/operation.h"

namespace kerneldb::engine {

// The text for `kernel`, whose extension gives the language. `problem` is the file that a user's
// operation came from: its starter includes that, and calls the reference.
std::string Starter(const Operation& operation, const Path& problem, const Path& kernel);

}  // namespace kerneldb::engine
