// What the runner needs to know about, and do to, the hardware that it times on.
//
// The code that checks and times a kernel is the same for a CPU and a GPU. What differs lies behind
// this interface, and in the worker that the device names.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"
#include "db/model/sitting.h"
#include "db/model/specs.h"
#include "engine/device/reservation.h"
#include "engine/tensor/tensors.h"

namespace kerneldb::engine {

// The most that the device has been seen to move and compute. A run's roofline is drawn from them.
struct Ceilings {
  // Returns the most operations a second in that precision. Three TF32 products can stand for one
  // in fp32, so tensor cores count there too.
  double PeakFor(const Precision& precision) const;
  // Takes the higher of each pair, as a whole number.
  void RaiseTo(const Ceilings& other);

  double bytes_per_second = 0;
  double flops_per_second = 0;  // In plain fp32.
  // These are of tensor cores, and 0 where they have not been measured.
  double tf32_flops_per_second = 0;
  double fp16_flops_per_second = 0;  // With sums in fp32, which is as quick as bf16.
};

// One timing of the yardstick: its processor times, and the speeds that they imply.
struct YardstickPass {
  Yardstick times;
  Ceilings speeds;
  double began = 0, ended = 0;     // In Seconds().
  std::vector<double> bandwidths;  // Of each way in which it reads memory. `speeds` has the best.
};

inline constexpr size_t kFewestYardstickPasses = 5;  // For one sitting.

// Something about the machine that makes timings vary, in words for the user.
struct NoiseSource {
  std::string cause;
  std::string remedy;
};

inline constexpr const char* kHostTimer = "monotonic_clock";
inline constexpr const char* kEventsTimer = "cuda_events";
inline constexpr const char* kEventsWithLaunchesTimer = "cuda_events_with_launches";
// A worker for a GPU has this set if NVIDIA's libraries were found only beside PyTorch.
inline constexpr const char* kLibraryPath = "LD_LIBRARY_PATH";
// The environment's variable that says how many cores the threads had.
inline constexpr const char* kCoresVariable = "KERNELDB_CORES";

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string kind() const = 0;  // "cpu" or "cuda": how built-in kernels' names start.
  virtual std::string timer(bool is_gated) const = 0;  // For the protocol's record.
  virtual int threads() const = 0;                     // The CPU threads that a kernel may use.

  // All of it is hashed, so none of it may vary from run to run.
  virtual EnvironmentSpec Describe() const = 0;
  virtual int64_t LastLevelCacheBytes() const = 0;
  // A device that needs the tensors in a memory of its own says how much of that was free when it
  // was opened.
  virtual std::optional<int64_t> OwnFreeBytes() const { return std::nullopt; }
  // Returns what gives tensors a twin in that memory, or nothing if they are to stay on the host.
  virtual DeviceAllocator Allocator() { return {}; }
  // Returns the likeliest first.
  virtual std::vector<NoiseSource> NoiseSources() const = 0;
  virtual Ceilings MeasureCeilings() const = 0;
  // Whether it has tensor cores or the like, which can pass the ceiling of plain fp32.
  virtual bool HasMatrixUnits() const { return true; }
  // A yardstick takes a few milliseconds, and is timed between the turns of a sitting. It shows the
  // machine's drift, and gives that sitting's ceilings. A device without one has KeptCeilings.
  virtual bool has_yardstick() const { return false; }
  virtual YardstickPass TimeYardstick() { return {}; }
  // Returns the last few passes, the newest last.
  virtual std::span<const YardstickPass> LatestPasses() const { return {}; }

  // Returns what a timing on it must have to itself, and what it disturbs.
  virtual Claims Parts() const = 0;
  virtual bool AdmitsOneProcess() const { return false; }
  // Returns how many workers it can keep alive at once, at least 1, beside the host's own limits.
  virtual size_t MostWorkers(double /*workload_bytes*/) const { return SIZE_MAX; }

  // Returns the native worker, which is to be given a kernel's library as its last argument.
  virtual CommandLine NativeWorker() const = 0;
  // Flushes or warms the host's caches before a sample, while the worker is stopped.
  virtual void PrepareCaches(const Tensors& tensors, bool cold) = 0;
  // Flushes them as far as that can be done without knowing the tensors.
  virtual void FlushCaches() {}
};

// Throws a UsageError unless a device may be given this many threads.
void RequireThreadCount(std::optional<int64_t> threads);

// `name` is "cpu", "cuda" or "cuda:N", where N counts the GPUs that CUDA_VISIBLE_DEVICES leaves.
// Without `threads`, a kernel may use every core that this process may. Throws an Error that says
// why, if the device cannot be used.
std::unique_ptr<Device> OpenDevice(const std::string& name, std::optional<int> threads,
                                   Probes& probes);
// Returns why OpenDevice would fail, or nothing.
std::optional<std::string> WhyUnavailable(const std::string& name, Probes& probes);
// Returns "cuda" if there is a GPU, and "cpu" otherwise.
std::string UsualDevice(Probes& probes);
// Returns "cuda" for "cuda:1".
std::string DeviceKind(const std::string& name);

// Measuring the ceilings takes seconds, so it is done once for an environment, and they are then
// kept in the user's cache folder.
Ceilings KeptCeilings(const Device& device);
Ceilings MeasureAndKeepCeilings(const Device& device);

// The rest is for the files of the devices themselves.

std::unique_ptr<Device> OpenCpu(std::optional<int> threads);
std::unique_ptr<Device> OpenCuda(const std::string& name, Probes& probes);

// Returns an environment with the host's system, and this much memory rounded to whole GiB, so that
// what the system reserves does not tell equal machines apart.
EnvironmentSpec DescribeSystem(const Hardware& hardware, double memory_bytes);

// Returns every core that this process may use. The runner itself draws inputs on all of them.
Claims CoreClaims(Use use);

// Reads "name=value" lines that are named as its members are. What is missing is 0.
Ceilings ParseCeilings(std::string_view lines);

}  // namespace kerneldb::engine
