// Makes a host compiler accept a .cu file. It is included ahead of the source.
//
// It has only what the project's kernels use: anything else, such as a static __shared__ array,
// fails to compile, and so cannot be emulated wrongly.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "threads.h"

// NOLINTBEGIN: CUDA fixes these names.
#undef __shared__
#define __launch_bounds__(...)
#define threadIdx (::kerneldb::emulator::ThreadIndex())
#define blockIdx (::kerneldb::emulator::BlockIndex())
#define blockDim (::kerneldb::emulator::BlockSize())
#define gridDim (::kerneldb::emulator::GridSize())
#define _CUDA_PIPELINE_PRIMITIVES_H_

using std::max;
using std::min;

inline void __syncthreads(int line = __builtin_LINE()) { kerneldb::emulator::SyncBlock(line); }
inline void __syncwarp(unsigned mask = ~0U) { kerneldb::emulator::SyncWarp(mask); }
inline long long clock64() { return kerneldb::emulator::Cycles(); }

inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = kerneldb::emulator::Shuffle(mask, bits, lane);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lanes) {
  return __shfl_sync(mask, value, kerneldb::emulator::Lane() ^ lanes);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, kerneldb::emulator::Lane() + static_cast<int>(distance));
}

template <class T>
T __ldcs(const T* address) {
  return *address;
}

inline unsigned long long atomicAdd(unsigned long long* address, unsigned long long value) {
  return kerneldb::emulator::AddAtomically(address, value);
}

inline void __pipeline_memcpy_async(void* shared, const void* global, size_t bytes,
                                    size_t zeros = 0) {
  kerneldb::emulator::CopyAsync(shared, global, bytes, zeros);
}
inline void __pipeline_commit() { kerneldb::emulator::CommitCopies(); }
inline void __pipeline_wait_prior(size_t groups) { kerneldb::emulator::WaitForCopies(groups); }

namespace cooperative_groups {
struct grid_group {
  void sync() const { kerneldb::emulator::SyncGrid(); }
};
inline grid_group this_grid() { return {}; }
}  // namespace cooperative_groups
// NOLINTEND

namespace kerneldb::emulator {

template <class... Parameters>
std::function<void()> Bind(void (*kernel)(Parameters...),
                           std::type_identity_t<Parameters>... arguments) {
  return [=] {
    [](auto* function, Parameters... copies) {
      EnterKernel();
      function(copies...);
    }(kernel, arguments...);
  };
}

template <class... Parameters>
cudaError_t EnqueueKernel(void (*kernel)(Parameters...), Launch launch, void** arguments,
                          cudaStream_t stream) {
  launch.kernel = reinterpret_cast<const void*>(kernel);
  launch.body = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return Bind(kernel, *static_cast<Parameters*>(arguments[kIndex])...);
  }(std::index_sequence_for<Parameters...>());
  return Enqueue(std::move(launch), stream);
}

// The build rewrites `Kernel<<<...>>>(arguments)` as `Kernel * Chevrons("Kernel", ...)(arguments)`.
class Chevrons {
 public:
  Chevrons(const char* name, dim3 grid, dim3 block, size_t shared_bytes = 0,
           cudaStream_t stream = nullptr)
      : launch_{nullptr, grid, block, shared_bytes, false, {}, name}, stream_(stream) {}

  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    return std::pair(*this, std::tuple(arguments...));
  }

  template <class... Parameters, class Tuple>
  friend void operator*(void (*kernel)(Parameters...), std::pair<Chevrons, Tuple> call) {
    Launch& launch = call.first.launch_;
    launch.kernel = reinterpret_cast<const void*>(kernel);
    launch.body = std::apply([&](auto... all) { return Bind(kernel, all...); }, call.second);
    Enqueue(std::move(launch), call.first.stream_);
  }

 private:
  Launch launch_;
  cudaStream_t stream_;
};

}  // namespace kerneldb::emulator

// More specialised than the runtime's templates, which forget the types of the parameters.
template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return kerneldb::emulator::EnqueueKernel(kernel, {nullptr, grid, block, shared_bytes, false},
                                           arguments, stream);
}

template <class... Parameters>
cudaError_t cudaLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                                        void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
  return kerneldb::emulator::EnqueueKernel(kernel, {nullptr, grid, block, shared_bytes, true},
                                           arguments, stream);
}
