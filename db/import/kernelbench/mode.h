// How a baseline's reference modules were run: eagerly, or through torch.compile.
#pragma once

#include <optional>
#include <string_view>

#include "db/import/kernelbench/problem.h"

namespace kerneldb::kernelbench {

// From "torch", "torch-compile-inductor" or "torch-compile-SUFFIX". Throws a UsageError otherwise.
Mode ModeNamed(std::string_view name);
std::optional<Mode> ModeOfFile(std::string_view file_name);

}  // namespace kerneldb::kernelbench
