// From what the user asked for to a list of jobs. Everything that can be refused is refused here,
// before any of them starts.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/device/device.h"
#include "engine/implementation/candidate.h"
#include "engine/operation/operation.h"
#include "engine/operation/sizes.h"
#include "engine/timing/sampler.h"

namespace kerneldb::engine {

struct Request {
  std::vector<std::string> operations;  // With no problem either: all that are built in.
  std::optional<Path> problem;
  Preset preset = &Parameter::full;
  std::map<std::string, std::vector<double>> sweeps;
  std::optional<Path> stored_case;

  std::vector<std::string> implementations;  // With no kernels either: all for the device.
  std::vector<Path> kernels;
  KernelOptions kernel_options;

  std::optional<std::string> device;
  std::optional<int> threads;
  Protocol protocol;
  std::optional<double> timeout_seconds;
  std::optional<int64_t> memory_bytes;  // A kernel's own, beside the tensors.
};

// One implementation on one workload.
struct Job {
  std::shared_ptr<const Operation> operation;
  std::shared_ptr<const Workload> workload;
  std::shared_ptr<Candidate> candidate;
  std::shared_ptr<Device> device;
  std::string swept;  // The values that tell its workload from the others: "dim1=64".

  // "mean-reduction dim1=64 cpu-tuned"
  std::string Title() const;
};

// Jobs that share a workload are neighbours, and the order is the same every time.
std::vector<Job> Plan(const Request& request);

}  // namespace kerneldb::engine
