#include "engine/device/places.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"
#include "engine/device/device.h"

namespace kerneldb::engine {
namespace {

constexpr const char* kAllGpus = "cuda:all";

std::vector<std::string> ListGpus(const std::string& list) {
  Probes probes;
  std::vector<std::string> names;
  if (list == kAllGpus) {
    OpenDevice("cuda:0", {}, probes);  // If there is none, this says why.
    const auto next = [&] { return fmt::format("cuda:{}", names.size()); };
    while (!WhyUnavailable(next(), probes)) names.push_back(next());
    return names;
  }
  std::set<Claims> seen;
  for (const std::string& word : Split(list, ',')) {
    const std::string& name = names.emplace_back(Trim(word));
    if (DeviceKind(name) != "cuda") {
      throw UsageError("--device lists GPUs, such as cuda:0,cuda:1; for the CPU, use --jobs N");
    }
    if (!seen.insert(OpenDevice(name, {}, probes)->Parts()).second) {
      throw UsageError("--device names {} twice", name);
    }
  }
  return names;
}

}  // namespace

bool DivisionRequest::MayBeSeveral() const {
  return jobs > 1 || devices == kAllGpus || (devices && devices->find(',') != std::string::npos);
}

Division DivideMachine(const DivisionRequest& request) {
  const int cores = CurrentLimits().cores;
  Division division;
  int width = 0;
  if (request.devices && request.devices != "cpu") {
    if (request.jobs > 1) {
      throw UsageError("--jobs divides the CPU; for several GPUs, give --device {}", kAllGpus);
    }
    for (const std::string& name : ListGpus(*request.devices)) division.places.push_back({name});
    const int count = division.places.size();
    width = request.wants_spare_cpus && cores >= 2 * count ? cores / 2 / count : cores / count;
  } else {
    const int64_t jobs = request.jobs.value_or(1);
    if (jobs > 1 && jobs > cores / request.threads.value_or(1)) {
      throw UsageError("--jobs {} needs {} for each, and there {}", jobs,
                       Count(request.threads.value_or(1), "core"),
                       cores == 1 ? "is only 1" : fmt::format("are only {}", cores));
    }
    division.places.resize(jobs, {jobs > 1 ? "cpu" : request.devices});
    width = request.threads.value_or(cores / jobs);
  }

  // With more GPUs than cores, they share them all. So does one place that needs them all.
  const bool shares = width == 0 || width >= cores;
  const auto sets = DivideCpus(division.places.size(), shares ? 0 : width);
  if (!shares) division.spare_cpus = AllowedCpus();
  for (size_t i = 0; i < sets.size(); ++i) {
    division.places[i].cpus = shares ? AllowedCpus() : sets[i];
    for (const int cpu : sets[i]) std::erase(division.spare_cpus, cpu);
  }
  return division;
}

}  // namespace kerneldb::engine
