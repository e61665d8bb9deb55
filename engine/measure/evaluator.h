// Takes a job through its checks and its timing.
//
// The implementation is built and loaded into a worker. It is checked in full on a small, awkward
// case, and then on a sample of its outputs at the real size. Only then is it warmed up and timed,
// with further spot checks, so a time is never reported for a kernel that is known to be wrong.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/build/runnable.h"
#include "engine/device/device.h"
#include "engine/measure/sampler.h"
#include "engine/operation/operation.h"
#include "engine/worker/client.h"

namespace kerneldb::engine {

// One implementation on one workload, with all that decides how it is run.
struct Job {
  std::shared_ptr<const Operation> operation;
  std::shared_ptr<const Workload> workload;
  std::shared_ptr<Runnable> implementation;
  std::shared_ptr<Device> device;
  Protocol protocol;
  std::optional<double> timeout_seconds;
  std::optional<int64_t> memory_bytes;  // The implementation's own, beside the tensors.
  std::string swept;  // The values that tell its workload from the others: "dim1=64".

  std::string WorkloadTitle() const;  // "mean-reduction dim1=64"
  std::string Title() const;          // "mean-reduction dim1=64 cpu-tuned"
};

// Returns the workload with the tolerance that the protocol applies at the real size.
Workload AsJudged(const Workload& workload, const Protocol& protocol);

struct Evaluation {
  // The implementation declined the workload, for this reason. There is no run then.
  std::optional<std::string> unsupported;

  Status status = Status::kPassed;
  std::string message;
  std::string log;
  std::optional<Correctness> correctness;

  // These are set only if it was timed and passed.
  std::optional<Samples> samples;
  Ceilings ceilings;
  std::optional<std::string> warning;
};

// An implementation's failure is an Evaluation. Only Error and Interrupted are thrown.
class Evaluator {
 public:
  // Is told what is being done, at least once for every call of a kernel.
  using OnActivity = std::function<void(const std::string& activity)>;

  explicit Evaluator(OnActivity on_activity) : on_activity_(std::move(on_activity)) {}

  Evaluation Check(const Job& job) { return Evaluate(job, /*timed=*/false); }
  Evaluation Measure(const Job& job) { return Evaluate(job, /*timed=*/true); }

  // Returns the first output of the latest job's last call at the real size, if that call returned.
  const HostTensor* LatestOutput() const;

 private:
  Evaluation Evaluate(const Job& job, bool timed);
  void CheckSmallCase(const Job& job, Worker& worker, Correctness& correctness);
  void RunRealSize(const Job& job, Worker& worker, bool timed, Evaluation& evaluation);
  const Tensors& TensorsFor(const Job& job);

  OnActivity on_activity_;
  // Kept from job to job, because first touching gigabytes takes longer than timing them.
  std::shared_ptr<const Workload> allocated_for_;
  std::optional<Tensors> tensors_;
  bool has_output_ = false;
};

}  // namespace kerneldb::engine
