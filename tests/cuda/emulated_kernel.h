// One of the project's CUDA kernels, compiled for the emulator and set up for a workload.
#pragma once

#include <kerneldb/cuda.h>

#include <memory>
#include <string>
#include <vector>

#include "engine/operation/operation.h"
#include "tests/kernels/loaded_kernel.h"

namespace kerneldb::emulator {

// Each tensor is an allocation of its own, so that its bounds are checked to the byte. The methods
// throw what the kernel or the emulator reports.
class EmulatedKernel {
 public:
  // `stem` is that of its source file: "cuda_tuned".
  EmulatedKernel(const engine::Operation& operation, const std::string& stem,
                 const engine::Workload& workload);

  // Copies the tensors in and the outputs back, around Run.
  void RunOn(const engine::Tensors& tensors);
  void Run();

  const void* input(int index) { return kernel_.inputs()[index].tensor.data; }
  const void* output(int index) { return kernel_.outputs()[index].tensor.data; }

 private:
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_;
  LoadedKernel kernel_;
  std::vector<gpu::Buffer<std::byte>> memory_;
};

}  // namespace kerneldb::emulator
