#include "engine/plan.h"

#include <algorithm>
#include <set>

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/operation/stored_case.h"
#include "engine/system/limits.h"
#include "engine/torch/campaign.h"
#include "engine/torch/modules.h"
#include "engine/torch/python_operation.h"

namespace kerneldb::engine {
namespace {

using Operations = std::vector<std::shared_ptr<const Operation>>;

Operations ChooseOperations(const Request& request) {
  Operations operations;
  std::set<std::string> chosen;
  for (const std::string& name : request.operations) {
    auto operation = FindOperation(name);
    if (chosen.insert(operation->description().name).second)
      operations.push_back(std::move(operation));
  }
  if (operations.empty() && !request.problem) {
    operations =
        request.stored_case ? OperationsFitting(*request.stored_case) : BuiltInOperations();
  }
  for (auto& each : operations) each = WithPrecision(each, request.precision);
  if (request.problem) operations.push_back(LoadProblem(request));
  if (operations.size() != 1 &&
      (!request.kernels.empty() || !request.modules.empty() || request.stored_case)) {
    throw UsageError("{} is for one operation; name it, or give --problem FILE",
                     request.stored_case       ? "--case"
                     : request.kernels.empty() ? "--module"
                                               : "--kernel");
  }
  return operations;
}

// Among several operations, each takes the lists that it has a parameter for.
std::map<std::string, std::vector<double>> SweepsFor(const Operation& operation,
                                                     const Operations& all,
                                                     const Request& request) {
  auto sweeps = request.sweeps;
  std::erase_if(sweeps, [&](const auto& sweep) {
    return !HasParameter(operation, sweep.first) && std::ranges::any_of(all, [&](const auto& each) {
      return HasParameter(*each, sweep.first);
    });
  });
  return sweeps;
}

void RequireRoom(const Operation& operation, const Workload& workload, int64_t free_bytes,
                 const char* memory) {
  if (workload.Bytes() <= free_bytes) return;
  throw Error(
      "{} with {} needs {} of {} ({:.0f} bytes), but {} is free ({} bytes); use --size small, or "
      "lower a size with --set",
      operation.description().name, FormatSizes(operation.description(), workload.sizes),
      FormatBytes(workload.Bytes()), memory, workload.Bytes(), FormatBytes(free_bytes), free_bytes);
}

std::vector<Workload> ChooseWorkloads(const Operation& operation, const Operations& all,
                                      const Request& request) {
  if (request.stored_case) return {LoadCase(operation, *request.stored_case)};
  const int64_t free_bytes = CurrentLimits().free_bytes;
  std::vector<Workload> workloads;
  for (const Sizes& sizes :
       SweepSizes(operation.description(), request.preset, SweepsFor(operation, all, request))) {
    request.show("preparing " + operation.description().name);
    Workload& workload = workloads.emplace_back(operation.Instantiate(sizes));
    if (!workload.remark.empty())
      request.warn(operation.description().name + ": " + workload.remark);
    RequireRoom(operation, workload, free_bytes, "memory");
  }
  return workloads;
}

// In a campaign, a problem that does not run is no reason to give up the others.
std::vector<Workload> UsableWorkloads(const Operation& operation, const Operations& all,
                                      const Request& request) {
  try {
    return ChooseWorkloads(operation, all, request);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    if (!request.problems) throw;
    request.warn(fmt::format("skipped {}", error.what()));
    return {};
  }
}

std::string KindOf(const std::string& device_name) { return Split(device_name, ':')[0]; }

Candidates ChooseBuiltIn(const Operation& operation, const Request& request) {
  const std::string& name = operation.description().name;
  Candidates all = BuiltInCandidates(operation);
  if (request.precision.dtype != DType::kFp32) all.clear();
  if (request.implementations.empty()) {
    if (!request.kernels.empty() || !request.modules.empty()) return {};
    if (all.empty() && operation.TorchModel()) {
      return {TorchCandidate(operation, kTorchModes[0], request.Torch())};
    }
    const std::string kind = KindOf(request.device ? *request.device : UsualDevice());
    std::erase_if(all, [&](const auto& each) { return each->device_kind() != kind; });
    if (!all.empty()) return all;
    throw UsageError("{} has no built-in {} implementation; give one with --kernel FILE", name,
                     kind);
  }

  std::vector<std::string> names;
  for (const auto& each : all) names.push_back(each->identity().entrant);
  if (operation.TorchModel()) names.insert(names.end(), kTorchModes.begin(), kTorchModes.end());
  Candidates chosen;
  std::set<std::string> modes;
  for (const std::string& wanted : request.implementations) {
    if (const std::optional<std::string> mode = TorchModeNamed(wanted)) {
      if (modes.insert(*mode).second)
        chosen.push_back(TorchCandidate(operation, *mode, request.Torch()));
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
    const auto& candidate = all[found - names.begin()];
    if (std::ranges::count(chosen, candidate) == 0) chosen.push_back(candidate);
  }
  return chosen;
}

Candidates ChooseCandidates(const Operation& operation, const Request& request) {
  Candidates candidates = ChooseBuiltIn(operation, request);
  for (const Path& file : request.kernels) {
    for (auto& variant : KernelCandidates(file, request.kernel_options)) {
      candidates.push_back(std::move(variant));
    }
  }
  for (const Path& file : request.modules) {
    candidates.push_back(ModuleCandidate(operation, file, request.kernel_options, request.Torch()));
  }
  std::set<std::pair<std::string, std::string>> entrants;
  for (const auto& candidate : candidates) {
    const Identity& identity = candidate->identity();
    if (entrants.emplace(identity.project, identity.entrant).second) continue;
    throw UsageError(
        "two kernels would be named '{}', and one would replace the other; run each "
        "with its own --name",
        identity.entrant);
  }
  return candidates;
}

class Devices {
 public:
  explicit Devices(const Request& request) : request_(request) {
    if (request.device)
      open_[KindOf(*request.device)] = OpenDevice(*request.device, request.threads);
  }

  std::shared_ptr<Device> For(const Candidate& candidate) {
    // Only its user knows for sure what a library needs.
    if (request_.device && candidate.identity().is_binary) return open_.begin()->second;
    const std::string kind = candidate.device_kind();
    if (request_.device && !open_.contains(kind)) {
      throw UsageError("{} runs on {}, not on {}; leave out --device", candidate.identity().entrant,
                       kind, *request_.device);
    }
    if (!open_.contains(kind)) open_[kind] = OpenDevice(kind, request_.threads);
    return open_[kind];
  }

 private:
  const Request& request_;
  std::map<std::string, std::shared_ptr<Device>> open_;
};

std::string SweptValues(const Request& request, const Sizes& sizes) {
  std::vector<std::string> parts;
  for (const auto& [name, values] : request.sweeps) {
    if (values.size() < 2 || !sizes.values.contains(name)) continue;
    parts.push_back(fmt::format("{}={}", name, sizes.Scalar(name)));
  }
  return Join(parts, " ");
}

std::vector<Job> JobsFor(const Request& request, const Operations& operations, Devices& devices,
                         const Campaign* campaign = nullptr) {
  std::vector<Job> jobs;
  for (const auto& operation : operations) {
    std::vector<Workload> workloads = UsableWorkloads(*operation, operations, request);
    Candidates candidates = ChooseCandidates(*operation, request);
    if (campaign != nullptr)
      std::ranges::copy(campaign->SamplesFor(*operation), back_inserter(candidates));
    for (Workload& each : workloads) {
      const auto workload = std::make_shared<const Workload>(std::move(each));
      for (const auto& candidate : candidates) {
        jobs.push_back({operation, workload, candidate, devices.For(*candidate),
                        SweptValues(request, workload->sizes)});
        if (const std::optional<int64_t> free_bytes = jobs.back().device->OwnFreeBytes()) {
          RequireRoom(*operation, *workload, *free_bytes, "the GPU's memory");
        }
      }
    }
  }
  return jobs;
}

}  // namespace

std::string Job::Title() const {
  return fmt::format("{}{}{} {}", operation->description().name, swept.empty() ? "" : " ", swept,
                     candidate->identity().entrant);
}

std::vector<Job> Plan(const Request& request) {
  Devices devices(request);
  if (!request.problems) return JobsFor(request, ChooseOperations(request), devices);
  const Campaign campaign(request);
  std::vector<Job> jobs = JobsFor(request, campaign.operations(), devices, &campaign);
  if (!jobs.empty()) return jobs;
  throw Error("{}: none of its problems runs here", request.problems->folder.string());
}

std::shared_ptr<const Operation> LoadProblem(const Request& request, std::optional<int64_t> level) {
  const Path& file = request.problem.value();
  request.show("loading " + file.filename().string());
  if (file.extension() != ".py") return WithPrecision(LoadOperation(file), request.precision);
  return LoadPythonOperation(file, request.Torch(), request.preset == &Parameter::small, level);
}

std::vector<Job> Plan(const Request& request, std::shared_ptr<const Operation> operation) {
  Devices devices(request);
  return JobsFor(request, {std::move(operation)}, devices);
}

}  // namespace kerneldb::engine
