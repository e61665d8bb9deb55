// Optional help for a CUDA kernel's host code, in C++17. What it throws fails the run, as
// `resource_exceeded` if the GPU's memory ran out.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

namespace kerneldb::gpu {

struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return "the GPU has too little left"; }
};

inline void Check(cudaError_t error) {
  if (error == cudaErrorMemoryAllocation) throw OutOfMemory();
  if (error != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
  }
}

inline int DeviceAttribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  Check(cudaGetDevice(&device));
  Check(cudaDeviceGetAttribute(&value, attribute, device));
  return value;
}

inline int Multiprocessors() { return DeviceAttribute(cudaDevAttrMultiProcessorCount); }

// Device memory, aligned to 256 bytes.
template <class T = float>
class Buffer {
 public:
  explicit Buffer(int64_t count) {
    void* data = nullptr;
    if (count > 0) Check(cudaMalloc(&data, count * sizeof(T)));
    data_.reset(static_cast<T*>(data));
  }

  T* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(T* data) const { cudaFree(data); }
  };
  std::unique_ptr<T, Free> data_;
};

}  // namespace kerneldb::gpu
