// A kernel in this process, set up for a workload of fp32 tensors.
#pragma once

#include <kerneldb/kernel.h>

#include <deque>
#include <span>
#include <vector>

#include "engine/operation/operation.h"

namespace kerneldb {

// The methods throw what the kernel reports.
class LoadedKernel {
 public:
  struct Place {
    DLDevice device = {kDLCPU, 0};
    int threads = 1;
    void* stream = nullptr;
  };

  LoadedKernel(const Path& library, const engine::Workload& workload, const Place& place);
  LoadedKernel(const LoadedKernel&) = delete;
  ~LoadedKernel();

  // Their data is for the caller to provide.
  std::span<KerneldbTensor> inputs() { return inputs_; }
  std::span<KerneldbTensor> outputs() { return outputs_; }

  void Run();

 private:
  std::vector<KerneldbTensor> Describe(const std::vector<engine::TensorSpec>& specs,
                                       DLDevice device);
  void Require(int32_t status) const;

  const KerneldbKernel* kernel_ = nullptr;
  std::deque<Shape> shapes_;
  std::vector<KerneldbTensor> inputs_, outputs_;
  std::vector<KerneldbParameter> parameters_;
  KerneldbCall call_ = {};
};

}  // namespace kerneldb
