#include "engine/worker/cuda/mirror.h"

#include "engine/tensor/mapping.h"

namespace kerneldb::worker {
namespace {

// The tensors lie in order. The span starts, as they do, at a multiple of 256 bytes.
std::span<std::byte> WithPadding(std::span<const KerneldbTensor> tensors) {
  const DLTensor& last = tensors.back().tensor;
  size_t last_bytes = last.dtype.bits / 8;
  for (int axis = 0; axis < last.ndim; ++axis) last_bytes *= last.shape[axis];
  return {static_cast<std::byte*>(tensors.front().tensor.data) - engine::kPaddingBytes,
          static_cast<std::byte*>(last.data) + last_bytes / 16 * 16 + engine::kPaddingBytes};
}

}  // namespace

Mirror::Mirror(std::span<KerneldbTensor> tensors, int device)
    : host_(WithPadding(tensors)), memory_(std::ssize(host_)) {
  for (KerneldbTensor& named : tensors) {
    named.tensor.data =
        memory_.data() + (static_cast<std::byte*>(named.tensor.data) - host_.data());
    named.tensor.device = {kDLCUDA, device};
  }
}

void Mirror::Upload(cudaStream_t stream) const {
  gpu::Check(
      cudaMemcpyAsync(memory_.data(), host_.data(), host_.size(), cudaMemcpyHostToDevice, stream));
}

void Mirror::Download(cudaStream_t stream) const {
  gpu::Check(
      cudaMemcpyAsync(host_.data(), memory_.data(), host_.size(), cudaMemcpyDeviceToHost, stream));
}

}  // namespace kerneldb::worker
