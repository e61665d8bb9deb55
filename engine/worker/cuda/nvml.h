// What NVML knows about a GPU. The library comes with the driver, so it is loaded by name; without
// it, every answer is empty.
#pragma once

#include <optional>
#include <string>

namespace kerneldb::worker {

class Nvml {
 public:
  // By the runtime's number, which CUDA_VISIBLE_DEVICES makes differ from NVML's own.
  explicit Nvml(int device);

  std::optional<std::string> DriverVersion() const;
  std::optional<double> PowerLimitWatts() const;
  // How much of the last second or so any kernel was running.
  std::optional<int> BusyPercent() const;
  // Whether heat or power is holding the clock down now.
  bool BlamesHeatOrPower() const;

 private:
  // Whether the function exists and succeeds.
  template <class... Arguments>
  bool Call(const char* name, Arguments... arguments) const;

  void* library_;
  void* device_ = nullptr;
};

}  // namespace kerneldb::worker
