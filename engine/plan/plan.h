// From a request to a list of jobs.
//
// Whatever can be refused is refused here, before the first job starts: a sweep must not fail after
// an hour because its last size does not fit in memory, or its last kernel's file is missing.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/build/prebuild.h"
#include "engine/measure/job.h"
#include "engine/operation/pytorch.h"
#include "engine/plan/request.h"

namespace kerneldb::engine {

// What has been learnt about the machine, and all that is slow to start. Requests that follow each
// other may share it, if the machine's programs and devices do not change between them.
struct Resources {
  // Opens each device once, so that all the jobs on it share its buffers.
  std::shared_ptr<Device> Open(const std::string& device, std::optional<int> threads);

  // Whether a request's timeout also bounds its Python problem, which would else hold up the next.
  bool limits_problems = false;
  Probes probes;
  std::shared_ptr<ForkServers> servers = std::make_shared<ForkServers>();
  PythonProblems python_problems;
  Memo<std::pair<std::string, std::optional<int>>, std::shared_ptr<Device>, 8> devices;
};

// Its jobs do not depend on it.
class Planner {
 public:
  using Tell = std::function<void(const std::string&)>;

  // Planning runs Python problems, which takes a while. So `show` is told what is being done, and
  // `warn` what the user should know.
  Planner(Resources& resources, Tell show, Tell warn)
      : resources_(resources), show_(std::move(show)), warn_(std::move(warn)) {}

  // Returns the request's shard of its jobs. Jobs that share a workload are neighbours, and the
  // order is the same every time. Throws a UsageError or an Error.
  std::vector<Job> Plan(const Request& request);

  // These do the same in two steps, for one operation. The first loads the request's `problem`.
  std::shared_ptr<const Operation> LoadProblem(const Request& request, ProblemNaming naming = {});
  std::vector<Job> Plan(const Request& request, std::shared_ptr<const Operation> operation);

  // Returns the implementations that the request names, for an operation that is already loaded.
  Runnables Implementations(const Operation& operation, const Request& request);

  // Returns the user's own, of those, that a compiler has to build. No problem is loaded.
  std::vector<Prebuild> PlanBuilds(const Request& request);

  void Warn(const std::string& warning) const { warn_(warning); }
  Probes& probes() { return resources_.probes; }

 private:
  class Devices;
  // A campaign's modules for each operation.
  using SampleRunnables = std::function<Runnables(const Operation&)>;

  TorchSetup Torch(const Request& request);
  Operations ChooseOperations(const Request& request);
  std::vector<Workload> ChooseWorkloads(const Operation& operation, const Operations& all,
                                        const Request& request);
  std::vector<Job> PlanLevel(const Request& request, Devices& devices);
  std::vector<Job> JobsFor(const Request& request, const Operations& operations, Devices& devices,
                           const SampleRunnables& samples = {});

  Resources& resources_;
  Tell show_;
  Tell warn_;
};

// campaign.cc: the files of a level of KernelBench. Both throw an Error if they find none.

// Returns the problems by number. `root` is a checkout of KernelBench, its KernelBench/ folder, or
// the level's own.
std::map<int64_t, Path> FindProblemFiles(const Path& root, int64_t level);

// Returns the generated modules by problem, and then by sample.
using SampleFiles = std::map<int64_t, std::map<int64_t, Path>>;
SampleFiles FindSampleFiles(const Path& folder, int64_t level);

}  // namespace kerneldb::engine
