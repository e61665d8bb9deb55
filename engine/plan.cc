#include "engine/plan.h"

#include <algorithm>
#include <set>

#include "db/model/error.h"
#include "db/model/text.h"
#include "db/model/vectors.h"
#include "engine/implementation/choice.h"
#include "engine/operation/catalog.h"
#include "engine/operation/stored_case.h"
#include "engine/system/limits.h"
#include "engine/torch/campaign.h"
#include "engine/torch/python_operation.h"

namespace kerneldb::engine {
namespace {

Operations ChooseOperations(const Request& request) {
  Operations operations;
  std::set<std::string> chosen;
  for (const std::string& name : request.operations) {
    auto operation = FindOperation(name);
    if (chosen.insert(operation->description().name).second) {
      operations.push_back(std::move(operation));
    }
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

std::string NameWithSizes(const Operation& operation, const Workload& workload) {
  const Description& about = operation.description();
  return about.name + " with " + FormatSizes(about, workload.sizes);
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
    if (!workload.remark.empty()) {
      request.warn(operation.description().name + ": " + workload.remark);
    }
    RequireRoom(NameWithSizes(operation, workload), workload.Bytes(), free_bytes);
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

class Devices {
 public:
  explicit Devices(const Request& request) : request_(request) {
    if (request.device) {
      open_[DeviceKind(*request.device)] = OpenDevice(*request.device, request.threads);
    }
  }

  std::shared_ptr<Device> For(const Implementation& implementation) {
    // Only its user knows for sure what a library needs.
    if (request_.device && implementation.identity().is_binary) return open_.begin()->second;
    const std::string kind = implementation.device_kind();
    if (request_.device && !open_.contains(kind)) {
      throw UsageError("{} runs on {}, not on {}; leave out --device",
                       implementation.identity().entrant, kind, *request_.device);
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
    Implementations implementations = ChooseImplementations(*operation, request);
    if (campaign != nullptr) Append(implementations, campaign->SamplesFor(*operation));
    for (Workload& each : workloads) {
      const auto workload = std::make_shared<const Workload>(std::move(each));
      for (const auto& implementation : implementations) {
        jobs.push_back({operation, workload, implementation, devices.For(*implementation),
                        request.protocol, request.timeout_seconds, request.memory_bytes,
                        SweptValues(request, workload->sizes)});
        if (const std::optional<int64_t> free_bytes = jobs.back().device->OwnFreeBytes()) {
          RequireRoom(NameWithSizes(*operation, *workload), workload->Bytes(), *free_bytes,
                      "the GPU's memory");
        }
      }
    }
  }
  return jobs;
}

}  // namespace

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
