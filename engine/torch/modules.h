// Implementations that are PyTorch modules: an operation's own Model, or a user's ModelNew.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/implementation/implementation.h"
#include "engine/torch/python.h"

namespace kerneldb::engine {

inline constexpr std::array<const char*, 2> kTorchModes = {"torch-eager", "torch-compile"};

// The one of kTorchModes that a flag or an entrant's name ("PyTorch eager") means.
std::optional<std::string> TorchModeNamed(std::string_view name);

std::shared_ptr<Implementation> TorchImplementation(const Operation& operation,
                                                    const std::string& mode,
                                                    const TorchOptions& options);

std::shared_ptr<Implementation> ModuleImplementation(const Operation& operation, const Path& file,
                                                     const Naming& naming,
                                                     const TorchOptions& options);

}  // namespace kerneldb::engine
