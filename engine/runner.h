// Takes jobs through their checks and their timing.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "db/model/run.h"
#include "engine/job.h"

namespace kerneldb::engine {

class Worker;

struct Evaluation {
  // The implementation declined the workload, for this reason. There is no run then.
  std::optional<std::string> unsupported;

  Status status = Status::kPassed;
  std::string message;
  std::string log;
  std::optional<Correctness> correctness;

  // Only if it was timed and passed.
  std::optional<Samples> samples;
  Ceilings ceilings;
  std::optional<std::string> warning;
};

// An implementation's failure is an Evaluation. Only Error and Interrupted are thrown.
class Runner {
 public:
  // Is told what is being done, at least once for every call of a kernel.
  using Observer = std::function<void(const std::string& activity)>;

  explicit Runner(Observer observer) : observer_(std::move(observer)) {}

  Evaluation Check(const Job& job) { return Evaluate(job, /*timed=*/false); }
  Evaluation Measure(const Job& job) { return Evaluate(job, /*timed=*/true); }

  // The first output of the latest job's last call at the real size, if that call returned.
  const HostTensor* LatestOutput() const;

 private:
  Evaluation Evaluate(const Job& job, bool timed);
  void CheckSmallCase(const Job& job, Worker& worker, Correctness& correctness);
  void RunRealSize(const Job& job, Worker& worker, bool timed, Evaluation& evaluation);
  const Tensors& TensorsFor(const Job& job);

  Observer observer_;
  // Kept from job to job, because first touching gigabytes takes longer than timing them.
  std::shared_ptr<const Workload> allocated_for_;
  std::optional<Tensors> tensors_;
  bool has_output_ = false;
};

}  // namespace kerneldb::engine
