// Finds the size of the processors' caches, and flushes or warms them.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/machine.h"
#include "engine/device/cpu.h"
#include "engine/tensor/mapping.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace kerneldb::engine {
namespace {

constexpr size_t kLineBytes = 64;
constexpr int64_t kAssumedCacheBytes = 32 << 20;
constexpr int64_t kMostFillerBytes = 64 << 20;
constexpr size_t kPrivateCacheBytes = 4 << 20;  // More than any one core has to itself.

void ReadLines(std::span<const std::byte> bytes) { Touch(bytes, kLineBytes); }

}  // namespace

void EvictLines([[maybe_unused]] std::span<std::byte> bytes) {
#if defined(__x86_64__)
  static const bool kHasClflushopt = [] {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_CLFLUSHOPT) != 0;
  }();
  for (size_t i = 0; i < bytes.size() && kHasClflushopt; i += kLineBytes) {
    asm volatile("clflushopt %0" : "+m"(bytes[i]));
  }
  asm volatile("mfence" ::: "memory");
#elif defined(__aarch64__)
  for (size_t i = 0; i < bytes.size(); i += kLineBytes) {
    asm volatile("dc civac, %0" ::"r"(&bytes[i]));
  }
  asm volatile("dsb ish" ::: "memory");
#endif
}

int64_t LastLevelCacheOf(std::span<const int> cpus) {
  std::map<std::string, int64_t> bytes_by_sharers;
  for (const int cpu : cpus) {
    for (int index = 4; index >= 0; --index) {
      const Path cache = fmt::format("/sys/devices/system/cpu/cpu{}/cache/index{}", cpu, index);
      const std::optional<int64_t> kibibytes = LeadingInteger(ReadSetting(cache / "size"));
      if (!kibibytes) continue;
      bytes_by_sharers[ReadSetting(cache / "shared_cpu_list")] = *kibibytes * 1024;
      break;
    }
  }
  int64_t total = 0;
  for (const auto& [sharers, bytes] : bytes_by_sharers) total += bytes;
  return total > 0 ? total : kAssumedCacheBytes;
}

CpuCaches::CpuCaches(std::vector<int> cpus)
    : cpus_(std::move(cpus)), cache_bytes_(LastLevelCacheOf(cpus_)) {}

// Reading other data pushes out the kernel's own buffers. It cannot be relied on for the tensors,
// because last-level caches resist streams, so those are evicted line by line, unless they are so
// large that only a sliver of them can be cached.
void CpuCaches::Flush(const Tensors& tensors) {
  for (const TensorBlock* block : {&tensors.inputs(), &tensors.outputs()}) {
    if (std::ssize(block->arena.bytes()) > 16 * cache_bytes_) continue;
    for (const HostTensor& tensor : block->tensors) {
      block->arena.ForPieces(tensor.bytes(), EvictLines);
    }
  }
  Displace();
}

void CpuCaches::Displace() {
  if (!filler_) {
    filler_.emplace(std::clamp<int64_t>(cache_bytes_ * 3 / 2, kPrivateCacheBytes, kMostFillerBytes),
                    Arena::kReadOnly);
  }
  const std::span<std::byte> filler = filler_->bytes();
  const size_t share = std::max(filler.size() / cpus_.size(), kPrivateCacheBytes);
  OnEachCpu(cpus_, [&](int i) {
    ReadLines(filler.subspan(std::min(i * share, filler.size() - share), share));
  });
}

// The tensors have just been written, so as much of them as fits is in the shared cache. Those
// that are small enough also go into every core's own.
void CpuCaches::Warm(const Tensors& tensors) const {
  if (tensors.inputs().arena.bytes().size() > kPrivateCacheBytes) return;
  OnEachCpu(cpus_, [&](int /*i*/) {
    for (const HostTensor& input : tensors.inputs().tensors) ReadLines(input.bytes());
  });
}

}  // namespace kerneldb::engine
