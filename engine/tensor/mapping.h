// How the runner and its workers both map an arena.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace kerneldb::engine {

inline constexpr int64_t kHugePageBytes = 2 << 20;
// The least that an arena has before and after each tensor.
inline constexpr int64_t kPaddingBytes = 16 * 1024;
// What a worker makes inaccessible after a fenced tensor. It is a multiple of any size of page.
inline constexpr int64_t kFenceBytes = 64 * 1024;
// Inaccessible address space on either side of a mapping.
inline constexpr int64_t kGuardBytes = 16 * kHugePageBytes;

// Maps a file on a huge page boundary, between guards. Children do not inherit it. Null on failure.
inline std::byte* MapGuarded(int file, int64_t bytes, int protection) {
  const int64_t reserved = bytes + 2 * kGuardBytes;
  void* area = mmap(nullptr, reserved + kHugePageBytes, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (area == MAP_FAILED) return nullptr;
  const int64_t skipped = -reinterpret_cast<uintptr_t>(area) % kHugePageBytes;
  std::byte* start = static_cast<std::byte*>(area) + skipped;
  munmap(area, skipped);
  munmap(start + reserved, kHugePageBytes - skipped);
  std::byte* data = start + kGuardBytes;
  if (mmap(data, bytes, protection, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) return nullptr;
  madvise(data, bytes, MADV_DONTFORK);
  madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

inline void UnmapGuarded(std::byte* data, int64_t bytes) {
  munmap(data - kGuardBytes, bytes + 2 * kGuardBytes);
}

// Puts a range on huge pages now. Since Linux 6.1 this works for shared memory too, even where
// /sys/kernel/mm/transparent_hugepage/shmem_enabled says "never", as it does by default.
inline bool Collapse(std::byte* data, int64_t bytes) {
  constexpr int kMadvCollapse = 25;  // Missing from glibc 2.36.
  return madvise(data, bytes, kMadvCollapse) == 0;
}

// Reads every `stride`-th byte, to bring in its page or its cache line.
inline void Touch(std::span<const std::byte> bytes, size_t stride) {
  const volatile std::byte* data = bytes.data();
  for (size_t i = 0; i < bytes.size(); i += stride) {
    [[maybe_unused]] const std::byte unused = data[i];
  }
}

inline void TouchPages(const std::byte* data, int64_t bytes) { Touch({data, data + bytes}, 4096); }

}  // namespace kerneldb::engine
