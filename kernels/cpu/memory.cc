#include "kernels/cpu/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

#include "kernels/cpu/parallel.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace kerneldb::cpu {
namespace {

// Has AddressSanitizer treat padding as out of bounds.
void Forbid([[maybe_unused]] const float* begin, [[maybe_unused]] const float* end) {
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(begin, (end - begin) * sizeof(float));
#endif
}

}  // namespace

int64_t L2Floats() {
  // Most Arm systems do not report the size; their server cores have at least this much.
  constexpr int64_t kAssumedBytes = 512 << 10;
  static const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return (bytes > 0 ? bytes : kAssumedBytes) / int64_t{sizeof(float)};
}

int64_t PaddedStride(int64_t columns) { return (CeilDiv(columns, kLineFloats) | 1) * kLineFloats; }

Buffer::Buffer(int64_t floats) {
  // A huge page is physically contiguous, so a block sized for L2 does not collide with itself.
  constexpr int64_t kHugePage = 2 << 20;
  const int64_t bytes = floats * int64_t{sizeof(float)};
  const bool huge = bytes >= kHugePage / 8;
  const int64_t alignment = huge ? kHugePage : kLineFloats * sizeof(float);
  const int64_t size = RoundUp(std::max<int64_t>(bytes, 1), alignment);
  data_.reset(static_cast<float*>(std::aligned_alloc(alignment, size)));
  if (!data_) throw std::bad_alloc();
  if (huge) madvise(data(), size, MADV_HUGEPAGE);
  std::memset(data(), 0, bytes);
  Forbid(data() + floats, data() + size / sizeof(float));
}

Buffers::Buffers(int64_t count, int64_t floats)
    : stride_(PaddedStride(floats + 2048)), buffer_(count * stride_) {
  for (int64_t i = 0; i < count; ++i) Forbid((*this)[i] + floats, (*this)[i + 1]);
}

}  // namespace kerneldb::cpu
