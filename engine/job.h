// One implementation on one workload, with all that decides how it is run.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/device/device.h"
#include "engine/implementation/implementation.h"
#include "engine/operation/operation.h"
#include "engine/timing/sampler.h"

namespace kerneldb::engine {

struct Job {
  std::shared_ptr<const Operation> operation;
  std::shared_ptr<const Workload> workload;
  std::shared_ptr<Implementation> implementation;
  std::shared_ptr<Device> device;
  Protocol protocol;
  std::optional<double> timeout_seconds;
  std::optional<int64_t> memory_bytes;  // The implementation's own, beside the tensors.
  std::string swept;  // The values that tell its workload from the others: "dim1=64".

  std::string WorkloadTitle() const;  // "mean-reduction dim1=64"
  std::string Title() const;          // "mean-reduction dim1=64 cpu-tuned"
};

// With the tolerance that the protocol applies at the real size.
Workload AsJudged(const Workload& workload, const Protocol& protocol);

}  // namespace kerneldb::engine
