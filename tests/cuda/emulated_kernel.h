// One of the project's CUDA kernels, compiled for the emulator and set up for a workload.
#pragma once

#include <kerneldb/cuda.h>
#include <kerneldb/kernel.h>

#include <deque>
#include <string>
#include <vector>

#include "engine/operation/operation.h"

namespace kerneldb::emulator {

// Each tensor is an allocation of its own, so that its bounds are checked to the byte. The methods
// throw what the kernel or the emulator reports.
class EmulatedKernel {
 public:
  // `stem` is that of its source file: "cuda_tuned".
  EmulatedKernel(const engine::Operation& operation, const std::string& stem,
                 const engine::Workload& workload);
  EmulatedKernel(const EmulatedKernel&) = delete;
  ~EmulatedKernel();

  // Copies the tensors in and the outputs back, around Run.
  void RunOn(const engine::Tensors& tensors);
  void Run();

  const void* input(int index) const { return inputs_[index].tensor.data; }
  const void* output(int index) const { return outputs_[index].tensor.data; }

 private:
  std::vector<KerneldbTensor> Describe(const std::vector<engine::TensorSpec>& specs);
  void Require(int32_t status) const;

  const KerneldbKernel* kernel_;
  std::deque<Shape> shapes_;
  std::vector<gpu::Buffer<std::byte>> memory_;
  std::vector<KerneldbTensor> inputs_;
  std::vector<KerneldbTensor> outputs_;
  std::vector<KerneldbParameter> parameters_;
  KerneldbCall call_ = {};
};

}  // namespace kerneldb::emulator
