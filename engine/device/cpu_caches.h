// Puts the processors' caches in a known state.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/tensor/tensors.h"

namespace kerneldb::engine {

// The total over the distinct last-level caches that these processors use.
int64_t LastLevelCacheOf(std::span<const int> cpus);

// From every cache of every processor, on AArch64 and on x86-64 with clflushopt.
void EvictLines(std::span<std::byte> bytes);

class CpuCaches {
 public:
  explicit CpuCaches(std::vector<int> cpus);

  void Flush(const Tensors& tensors);
  void Warm(const Tensors& tensors) const;

 private:
  std::vector<int> cpus_;
  int64_t cache_bytes_;
  std::optional<Arena> filler_;
};

}  // namespace kerneldb::engine
