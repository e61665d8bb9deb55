// One of the runner's blocks of tensors, as another process has it on the GPU.
#pragma once

#include <kerneldb/cuda.h>

#include <string>

#include "engine/worker/cuda/launches.h"
#include "engine/worker/native/backend.h"

namespace kerneldb::worker {

// Returns the text by which a DeviceBlock finds memory that cudaMalloc gave, or "" if this system
// cannot share any.
std::string HandleOf(void* memory);

// As a rule it maps the runner's twin of the block. Where there is none, as on a GPU that admits
// one process, it is a copy of the host's memory, and must cross the bus in every call.
class DeviceBlock {
 public:
  explicit DeviceBlock(const Block& block);
  DeviceBlock(const DeviceBlock&) = delete;
  ~DeviceBlock();

  DeviceBytes bytes() const { return bytes_; }
  bool is_copy() const { return host_ != nullptr; }

  // These do nothing unless it is a copy.
  void Upload(cudaStream_t stream) const;
  void Download(cudaStream_t stream) const;

 private:
  std::byte* host_;
  gpu::Buffer<std::byte> copy_;
  DeviceBytes bytes_;
};

}  // namespace kerneldb::worker
