// The processors' caches and ceilings, for cpu.cc.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/device/device.h"
#include "engine/tensor/tensors.h"

namespace kerneldb::engine {

// Returns the total over the distinct last-level caches that these processors use.
int64_t LastLevelCacheOf(std::span<const int> cpus);

// Evicts them from every cache of every processor, on AArch64 and on x86-64 with clflushopt.
void EvictLines(std::span<std::byte> bytes);

// Puts the caches in a known state before each sample, so that a time does not depend on what the
// runner happened to touch last.
class CpuCaches {
 public:
  explicit CpuCaches(std::vector<int> cpus);

  void Flush(const Tensors& tensors);
  // This is the part of Flush that pushes out whatever else is there.
  void Displace();
  void Warm(const Tensors& tensors) const;

 private:
  std::vector<int> cpus_;
  int64_t cache_bytes_;
  std::optional<Arena> filler_;
};

// Measures how fast the processors can read memory and multiply-add.
Ceilings MeasureCpuCeilings(std::span<const int> cpus);

// One short pass of the same two loops.
class CpuYardstick {
 public:
  explicit CpuYardstick(std::vector<int> cpus);

  YardstickPass Time() const;

 private:
  std::vector<int> cpus_;
  Arena memory_;
};

}  // namespace kerneldb::engine
