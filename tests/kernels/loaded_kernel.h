#pragma once

#include <kerneldb/kernel.h>

#include <deque>
#include <vector>

#include "engine/operation/operation.h"

namespace kerneldb {

// A CPU kernel in this process, set up for a workload. Each tensor is a heap block of its own, so
// that AddressSanitizer knows its bounds to the byte. The methods throw what the kernel reports.
class LoadedKernel {
 public:
  LoadedKernel(const engine::Path& library, const engine::Workload& workload, int threads);
  LoadedKernel(const LoadedKernel&) = delete;
  ~LoadedKernel();

  void RunOn(const engine::Tensors& tensors);

 private:
  std::vector<KerneldbTensor> Shapes(const std::vector<engine::TensorSpec>& specs);

  const KerneldbKernel* kernel_ = nullptr;
  std::deque<Shape> shapes_;
  std::vector<KerneldbTensor> inputs_, outputs_;
  std::vector<KerneldbParameter> parameters_;
  KerneldbCall call_ = {};
};

}  // namespace kerneldb
