#include "engine/implementation/choice.h"

#include <algorithm>
#include <set>

#include "db/model/error.h"
#include "db/model/text.h"
#include "db/model/vectors.h"
#include "engine/implementation/native.h"
#include "engine/request.h"
#include "engine/torch/modules.h"

namespace kerneldb::engine {
namespace {

Implementations ChooseBuiltIn(const Operation& operation, const Request& request) {
  const std::string& name = operation.description().name;
  Implementations all = BuiltInImplementations(operation);
  if (request.precision.dtype != DType::kFp32) all.clear();
  if (request.implementations.empty()) {
    if (!request.kernels.empty() || !request.modules.empty()) return {};
    if (all.empty() && operation.TorchModel()) {
      return {TorchImplementation(operation, kTorchModes[0], request.Torch())};
    }
    const std::string kind = DeviceKind(request.device ? *request.device : UsualDevice());
    std::erase_if(all, [&](const auto& each) { return each->device_kind() != kind; });
    if (!all.empty()) return all;
    throw UsageError("{} has no built-in {} implementation; give one with --kernel FILE", name,
                     kind);
  }

  std::vector<std::string> names;
  for (const auto& each : all) names.push_back(each->identity().entrant);
  if (operation.TorchModel()) names.insert(names.end(), kTorchModes.begin(), kTorchModes.end());
  Implementations chosen;
  std::set<std::string> modes;
  for (const std::string& wanted : request.implementations) {
    if (const std::optional<std::string> mode = TorchModeNamed(wanted)) {
      if (modes.insert(*mode).second) {
        chosen.push_back(TorchImplementation(operation, *mode, request.Torch()));
      }
      continue;
    }
    const auto found = std::ranges::find(names, Fold(wanted), Fold);
    if (found == names.end()) {
      // A build without the toolkit lacks these altogether.
      if (const auto obstacle =
              Fold(wanted).starts_with("cuda") ? WhyUnavailable("cuda") : std::nullopt) {
        throw Error("{}", *obstacle);
      }
      throw UsageError("{} has no implementation '{}' (it has {}){}", name, wanted,
                       names.empty() ? "none" : Join(names, ", "), DidYouMean(wanted, names));
    }
    const auto& built_in = all[found - names.begin()];
    if (std::ranges::count(chosen, built_in) == 0) chosen.push_back(built_in);
  }
  return chosen;
}

void RequireDistinctEntrants(const Implementations& implementations) {
  std::set<std::pair<std::string, std::string>> entrants;
  for (const auto& implementation : implementations) {
    const Identity& identity = implementation->identity();
    if (entrants.emplace(identity.project, identity.entrant).second) continue;
    throw UsageError(
        "two kernels would be named '{}', and one would replace the other; run each "
        "with its own --name",
        identity.entrant);
  }
}

}  // namespace

Implementations ChooseImplementations(const Operation& operation, const Request& request) {
  Implementations implementations = ChooseBuiltIn(operation, request);
  for (const Path& file : request.kernels) {
    Append(implementations, KernelImplementations(file, request.kernel_options));
  }
  for (const Path& file : request.modules) {
    implementations.push_back(
        ModuleImplementation(operation, file, request.kernel_options.naming, request.Torch()));
  }
  RequireDistinctEntrants(implementations);
  return implementations;
}

}  // namespace kerneldb::engine
