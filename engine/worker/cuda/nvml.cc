#include "engine/worker/cuda/nvml.h"

#include <dlfcn.h>
#include <kerneldb/cuda.h>

#include <array>

namespace kerneldb::worker {
namespace {

// From nvml.h, which not every toolkit has.
constexpr int kNvmlSuccess = 0;
constexpr unsigned kDriverVersionBytes = 80;
// Power cap, hardware slowdown, thermal slowdown by software and by hardware, and power brake.
constexpr unsigned long long kHeatOrPower = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

}  // namespace

template <class... Arguments>
bool Nvml::Call(const char* name, Arguments... arguments) const {
  if (library_ == nullptr) return false;
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  return function != nullptr && function(arguments...) == kNvmlSuccess;
}

Nvml::Nvml(int device) : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL)) {
  std::array<char, 32> bus = {};
  gpu::Check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), device));
  if (!Call("nvmlInit_v2") || !Call("nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &device_)) {
    library_ = nullptr;
  }
}

std::optional<std::string> Nvml::DriverVersion() const {
  std::array<char, kDriverVersionBytes> version = {};
  if (!Call("nvmlSystemGetDriverVersion", version.data(), kDriverVersionBytes)) return {};
  return version.data();
}

std::optional<double> Nvml::PowerLimitWatts() const {
  unsigned milliwatts = 0;
  if (!Call("nvmlDeviceGetEnforcedPowerLimit", device_, &milliwatts)) return {};
  return milliwatts / 1000.0;
}

std::optional<int> Nvml::BusyPercent() const {
  Utilization percent = {};
  if (!Call("nvmlDeviceGetUtilizationRates", device_, &percent)) return {};
  return percent.gpu;
}

bool Nvml::BlamesHeatOrPower() const {
  unsigned long long reasons = 0;
  // One function, under its present name and the one that older drivers know.
  const bool known = Call("nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons) ||
                     Call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &reasons);
  return known && (reasons & kHeatOrPower) != 0;
}

}  // namespace kerneldb::worker
