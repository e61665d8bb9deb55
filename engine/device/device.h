// What the runner needs to know about, and do to, the hardware that it times on.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/hardware.h"
#include "db/model/record.h"
#include "engine/system/spawn.h"
#include "engine/tensor/tensors.h"
#include "engine/timing/noise.h"

namespace kerneldb::engine {

// What all entrants on a machine share. All of it is hashed, so none of it may vary from run to
// run.
struct Environment {
  Hardware hardware;
  int64_t memory_gibibytes = 0;
  std::string operating_system;
  std::string kernel;
  std::string driver;  // May be empty.
  std::optional<double> power_limit_watts;
  std::map<std::string, std::string> settings;  // Stored as environment variables.
};

struct Ceilings {
  double bytes_per_second = 0;
  double flops_per_second = 0;  // In fp32.
};

inline constexpr const char* kHostTimer = "monotonic_clock";
// Among the settings: how many cores the threads had.
inline constexpr const char* kCoresVariable = "KERNELDB_CORES";

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string kind() const = 0;   // "cpu" or "cuda": how built-in kernels' names start.
  virtual std::string timer() const = 0;  // For the protocol's record.
  virtual int threads() const = 0;        // The CPU threads that a kernel may use.

  virtual Environment Describe() const = 0;
  virtual int64_t LastLevelCacheBytes() const = 0;
  // Of a device that needs the tensors in a memory of its own, besides the host's.
  virtual std::optional<int64_t> OwnFreeBytes() const { return std::nullopt; }
  virtual std::vector<NoiseSource> NoiseSources() const = 0;
  virtual Ceilings MeasureCeilings() const = 0;

  // The native worker, to be given a kernel library as its last argument.
  virtual Command NativeWorker() const = 0;
  // Flushes or warms the host's caches before a sample, while the worker is stopped.
  virtual void PrepareCaches(const Tensors& tensors, bool cold) = 0;
};

// `name` is "cpu", "cuda" or "cuda:N". Throws an Error that says why, if it cannot be used.
std::unique_ptr<Device> OpenDevice(const std::string& name, std::optional<int> threads);

// Why OpenDevice would fail, or nothing.
std::optional<std::string> WhyUnavailable(const std::string& name);

// "cuda" for "cuda:1".
std::string DeviceKind(const std::string& name);

// A GPU if there is one, else "cpu".
std::string UsualDevice();

// The facts about the host that every device's Environment starts from.
Environment DescribeSystem();

// Rounded, so that what the system reserves does not tell equal machines apart.
int64_t WholeGibibytes(double bytes);

// From "name=value" lines, named as its members are. What is missing is 0.
Ceilings ParseCeilings(std::string_view lines);

}  // namespace kerneldb::engine
