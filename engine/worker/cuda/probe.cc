// Finds a GPU, describes it, and measures its ceilings.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <kerneldb/cuda.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "engine/worker/cuda/gpu.h"
#include "engine/worker/cuda/launches.h"
#include "engine/worker/cuda/nvml.h"
#include "engine/worker/cuda/stopwatch.h"

namespace kerneldb::worker {
namespace {

constexpr int kCeilingTrials = 5;
constexpr size_t kCachesToRead = 64;  // So that hits in L2 count for little.

template <class... Args>
[[noreturn]] void Refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

std::string CudaVersion(int number) {
  return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

int DriverCudaVersion() {
  int version = 0;  // Which also means that there is no driver.
  cudaDriverGetVersion(&version);
  return version;
}

std::string VisibilityNote() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible == nullptr ? "" : fmt::format(" with CUDA_VISIBLE_DEVICES='{}'", visible);
}

int CountGpus() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess || error == cudaErrorNoDevice) return count;
  if (error == cudaErrorStubLibrary || DriverCudaVersion() == 0) {
    Refuse("no NVIDIA driver is installed; install one, or start the container with its GPUs");
  }
  if (error == cudaErrorInsufficientDriver) {
    Refuse(
        "the NVIDIA driver supports CUDA {}, but kerneldb was built with {}; update the driver, "
        "or build with an older toolkit",
        CudaVersion(DriverCudaVersion()), CudaVersion(CUDART_VERSION));
  }
  Refuse("the NVIDIA driver does not work ({}); see what nvidia-smi says",
         cudaGetErrorString(error));
}

void RequireRunnable(const cudaDeviceProp& properties) {
  try {
    LaunchInvert(nullptr, {});
    gpu::Check(cudaDeviceSynchronize());
  } catch (const std::runtime_error& error) {
    Refuse(
        "the {} cannot run kerneldb's code ({}); build it with -DKERNELDB_CUDA_TARGETS="
        "-arch=sm_{}{}",
        properties.name, error.what(), properties.major, properties.minor);
  }
}

}  // namespace

double ShortestSeconds(const std::function<void()>& work) {
  const Stopwatch stopwatch(nullptr);
  double shortest = INFINITY;
  for (int trial = 0; trial < kCeilingTrials; ++trial) {
    if (trial == 0) work();
    stopwatch.Start();
    work();
    stopwatch.Stop();
    shortest = std::min(shortest, stopwatch.Nanoseconds() * 1e-9);
  }
  return shortest;
}

void SelectGpu(int device) {
  const int count = CountGpus();
  if (count == 0) Refuse("the NVIDIA driver finds no GPU{}", VisibilityNote());
  if (device >= count) {
    Refuse("the last GPU{} is cuda:{}; choose one up to that", VisibilityNote(), count - 1);
  }
  if (const cudaError_t error = cudaSetDevice(device); error != cudaSuccess) {
    Refuse("it cannot be opened ({}); see what nvidia-smi says", cudaGetErrorString(error));
  }
}

void PrintDescription(int device) {
  const Nvml nvml(device);
  const std::optional<int> busy_percent = nvml.BusyPercent();
  cudaDeviceProp properties = {};
  gpu::Check(cudaGetDeviceProperties(&properties, device));
  RequireRunnable(properties);
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  gpu::Check(cudaMemGetInfo(&free_bytes, &total_bytes));

  fmt::print("name={}\n", properties.name);
  fmt::print("architecture=sm_{}{}\n", properties.major, properties.minor);
  fmt::print("uuid={:02x}\n",
             fmt::join(std::bit_cast<std::array<uint8_t, 16>>(properties.uuid), ""));
  fmt::print("admits_one_process={:d}\n",
             gpu::DeviceAttribute(cudaDevAttrComputeMode) != cudaComputeModeDefault);
  fmt::print("multiprocessors={}\n", properties.multiProcessorCount);
  fmt::print("memory_bytes={}\nfree_bytes={}\n", total_bytes, free_bytes);
  fmt::print("l2_bytes={}\n", gpu::DeviceAttribute(cudaDevAttrL2CacheSize));
  fmt::print("core_megahertz={}\n", gpu::DeviceAttribute(cudaDevAttrClockRate) / 1000);
  fmt::print("memory_megahertz={}\n", gpu::DeviceAttribute(cudaDevAttrMemoryClockRate) / 1000);
  fmt::print("driver={}\n",
             nvml.DriverVersion().value_or("CUDA " + CudaVersion(DriverCudaVersion())));
  if (const auto watts = nvml.PowerLimitWatts()) fmt::print("power_limit_watts={}\n", *watts);
  fmt::print("has_cublas={:d}\n", HasCublas());
  if (busy_percent) fmt::print("busy_percent={}\n", *busy_percent);
}

void PrintCeilings() {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  gpu::Check(cudaMemGetInfo(&free_bytes, &total_bytes));
  const size_t bytes =
      std::min(kCachesToRead * gpu::DeviceAttribute(cudaDevAttrL2CacheSize), free_bytes / 2);
  const gpu::Buffer<std::byte> memory(bytes);
  const gpu::Buffer<float> sink(1);
  gpu::Check(cudaMemsetAsync(memory.data(), 0x35, bytes, nullptr));

  const double reading = ShortestSeconds([&] { LaunchRead(nullptr, {memory.data(), bytes}); });
  double flops = 0;
  const double computing = ShortestSeconds([&] { flops = LaunchArithmetic(nullptr, sink.data()); });
  fmt::print("bytes_per_second={}\nflops_per_second={}\n", bytes / reading, flops / computing);
  fmt::print("tf32_flops_per_second={}\n", TensorCoreFlops(CUDA_R_32F));
  fmt::print("fp16_flops_per_second={}\n", TensorCoreFlops(CUDA_R_16F));
}

}  // namespace kerneldb::worker
