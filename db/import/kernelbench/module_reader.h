// Reads a problem's inputs and scalars from its module's text. No Python is executed.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "db/import/kernelbench/problem.h"

namespace kerneldb::kernelbench {

inline constexpr size_t kMostModuleBytes = size_t{1} << 20;

// The module's bytes as UTF-8 with Unix line ends.
std::string ModuleText(std::string_view bytes);

// Throws, with the line, if the inputs' sizes cannot be known without running the module.
Module ReadModule(std::string_view bytes);

}  // namespace kerneldb::kernelbench
