#include "engine/worker/cuda/device_block.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>

namespace kerneldb::worker {
namespace {

using HandleBytes = std::array<uint8_t, sizeof(cudaIpcMemHandle_t)>;

std::byte* OpenHandle(const std::string& text) {
  HandleBytes bytes;
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = std::stoi(text.substr(2 * i, 2), nullptr, 16);
  }
  void* memory = nullptr;
  gpu::Check(cudaIpcOpenMemHandle(&memory, std::bit_cast<cudaIpcMemHandle_t>(bytes),
                                  cudaIpcMemLazyEnablePeerAccess));
  return static_cast<std::byte*>(memory);
}

}  // namespace

std::string HandleOf(void* memory) {
  cudaIpcMemHandle_t handle;
  if (cudaIpcGetMemHandle(&handle, memory) == cudaSuccess) {
    return fmt::format("{:02x}", fmt::join(std::bit_cast<HandleBytes>(handle), ""));
  }
  cudaGetLastError();
  return "";
}

DeviceBlock::DeviceBlock(const Block& block)
    : host_(block.host),
      copy_(is_copy() ? block.used_bytes : 0),
      bytes_(is_copy() ? copy_.data() : OpenHandle(block.twin), block.used_bytes) {}

DeviceBlock::~DeviceBlock() {
  if (!is_copy()) cudaIpcCloseMemHandle(bytes_.data());
}

void DeviceBlock::Upload(cudaStream_t stream) const {
  if (!is_copy()) return;
  gpu::Check(cudaMemcpyAsync(bytes_.data(), host_, bytes_.size(), cudaMemcpyHostToDevice, stream));
}

void DeviceBlock::Download(cudaStream_t stream) const {
  if (!is_copy()) return;
  gpu::Check(cudaMemcpyAsync(host_, bytes_.data(), bytes_.size(), cudaMemcpyDeviceToHost, stream));
}

}  // namespace kerneldb::worker
