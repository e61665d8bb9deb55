// What is to be checked and timed, and what comes of that.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/model/coverage.h"
#include "db/model/findings.h"
#include "engine/build/runnable.h"
#include "engine/device/device.h"
#include "engine/measure/noise.h"
#include "engine/measure/sampler.h"
#include "engine/operation/operation.h"

namespace kerneldb::engine {

// One implementation on one workload, with all that decides how it is run.
struct Job {
  // `run --against` adds jobs that are timed only for others to be set against.
  enum Role {
    kAsked,
    kBaselineOfNext,  // For the job that follows it, alone.
    kBaselineOfAll,   // For all the jobs of its workload, of which it is the first.
  };

  std::shared_ptr<const Operation> operation;
  std::shared_ptr<const Workload> workload;
  std::shared_ptr<Runnable> implementation;
  std::shared_ptr<Device> device;
  Protocol protocol;
  std::optional<double> timeout_seconds;
  std::optional<int64_t> memory_bytes;  // The implementation's own, beside the tensors.
  std::string swept;             // The values that tell its workload from the others: "dim1=64".
  std::optional<uint64_t> seed;  // That of a failure which is to be replayed.
  Role role = kAsked;
  // On a GPU, its samples are to count the host's launches even if a gate could hide them.
  bool counts_launches = false;
  // It is a baseline that is not worth timing if all those set against it fail their checks.
  bool is_dispensable = false;
  int64_t position = 0;  // Among the jobs of its request.

  // A check may run under the user's tool, such as {"gdb", "--args"}, or under a sanitizer.
  std::vector<std::string> tool;
  bool sanitizes = false;

  bool NeedsPlainProcess() const { return !tool.empty() || (sanitizes && device->kind() != "cpu"); }
  bool MayBeGated() const { return !counts_launches && protocol.kind == Protocol::kDefault; }

  std::string WorkloadTitle() const;  // "mean-reduction dim1=64"
  std::string Title() const;          // "mean-reduction dim1=64 cpu-tuned"

  // A small case is checked before the real size, unless the workload is a stored case.
  bool HasSmallCase() const { return !workload->is_stored_case && operation->HasSmallCase(); }
  // These name a check in a failure's message.
  std::string PlaceOfSmallCase(const Workload& small) const {
    return "the small case, " + FormatSizes(operation->description(), small.sizes);
  }
  std::string PlaceOfWorkload() const {
    return workload->is_stored_case ? "the case" : "the real size";
  }

  bool CanShareSittingWith(const Job& other) const {
    return workload == other.workload && device == other.device && protocol == other.protocol;
  }
};

// Returns the workload with the tolerance that the protocol applies at the real size.
Workload AsJudged(const Workload& workload, const Protocol& protocol);

// Returns a log as it is stored. A failure's ends with the verdict, so that the run's digest covers
// that.
std::string LogWithVerdict(std::string_view log, Status status, const std::string& message);

struct Evaluation {
  // The implementation declined the workload, for this reason. There is no run then.
  std::optional<std::string> unsupported;

  Status status = Status::kPassed;
  std::string message;
  std::string log;
  std::vector<std::string> remarks;  // About how it was checked, for the user.
  std::optional<Correctness> correctness;
  Coverage coverage;
  Findings findings;
  bool is_gated = true;      // On a GPU. Otherwise its times include the host's launches.
  std::optional<Seat> seat;  // A check has none.

  // These are set only if it was timed and passed.
  std::optional<Samples> samples;
  Ceilings ceilings;
  double set_up_nanoseconds = 0;
  std::optional<NoiseWarning> warning;
};

}  // namespace kerneldb::engine
