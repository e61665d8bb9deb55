// The files that `kerneldb new` starts a user with.
#pragma once

#include <string>

#include "base/files.h"

namespace kerneldb::engine {

// Returns the text of a correct, plain kernel, in the language that the extension of `kernel`
// shows. `operation` is the name of a built-in one, or a problem's file.
std::string Starter(const Path& operation, const Path& kernel);

// Returns the text of a small problem, in C++ or PyTorch, which is named after the file.
std::string ProblemStarter(const Path& problem);

}  // namespace kerneldb::engine
