// A copy on the GPU of the runner's inputs or outputs, with the padding around them, in which the
// runner looks for stray writes.
#pragma once

#include <kerneldb/cuda.h>
#include <kerneldb/kernel.h>

#include <span>

#include "engine/worker/cuda/launches.h"

namespace kerneldb::worker {

class Mirror {
 public:
  // Points the tensors at the copy.
  Mirror(std::span<KerneldbTensor> tensors, int device);

  std::span<std::byte> host() const { return host_; }
  DeviceBytes device() const { return {memory_.data(), host_.size()}; }

  void Upload(cudaStream_t stream) const;
  void Download(cudaStream_t stream) const;

 private:
  std::span<std::byte> host_;
  gpu::Buffer<std::byte> memory_;
};

}  // namespace kerneldb::worker
