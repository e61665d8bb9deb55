// Reads a problem's inputs and scalars from its module's text.
//
// No Python is executed, because importing a stranger's results must not run the stranger's code,
// and must work where there is no PyTorch. So this follows only arithmetic on constants, which is
// all that KernelBench's own problems use.
#pragma once

#include <string>
#include <string_view>

#include "db/kernelbench/problem.h"

namespace kerneldb::kernelbench {

inline constexpr size_t kMostModuleBytes = size_t{1} << 20;

// Returns the module's bytes as UTF-8 with Unix line ends.
std::string ModuleText(std::string_view bytes);

// Throws an Error, with the line, if the inputs' sizes cannot be known without running the module.
Module ReadModule(std::string_view bytes);

}  // namespace kerneldb::kernelbench
