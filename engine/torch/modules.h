// Implementations that are PyTorch modules: an operation's own Model, or a user's ModelNew.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/implementation/candidate.h"
#include "engine/torch/python.h"

namespace kerneldb::engine {

inline constexpr std::array<const char*, 2> kTorchModes = {"torch-eager", "torch-compile"};
inline constexpr std::string_view kModuleInterface = "kernelbench_model_new";

// The one of kTorchModes that a flag or an entrant's name ("PyTorch eager") means.
std::optional<std::string> TorchModeNamed(std::string_view name);

std::shared_ptr<Candidate> TorchCandidate(const Operation& operation, const std::string& mode,
                                          const TorchOptions& options);

// A campaign's `sample` must come with a name and a project.
std::shared_ptr<Candidate> ModuleCandidate(const Operation& operation, const Path& file,
                                           const KernelOptions& naming, const TorchOptions& options,
                                           std::optional<int64_t> sample = {});

// The text of `model`, an operation's own file, with its Model renamed ModelNew.
std::string ModuleStarter(const Path& model);

}  // namespace kerneldb::engine
