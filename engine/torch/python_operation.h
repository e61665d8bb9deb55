// An operation from a KernelBench-style file: Model, get_inputs and get_init_inputs.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "engine/torch/python.h"

namespace kerneldb::engine {

// Its parameters are the file's constants. Their small values have to be searched for, which is
// done only if `find_small`. Without `level`, a folder named like "level2" gives it.
std::shared_ptr<const Operation> LoadPythonOperation(const Path& file, const TorchOptions& options,
                                                     bool find_small,
                                                     std::optional<int64_t> level = {});

// 2, for the name "level2".
std::optional<int64_t> LevelOfFolder(std::string_view name);

}  // namespace kerneldb::engine
