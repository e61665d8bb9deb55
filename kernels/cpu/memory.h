#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

namespace kerneldb::cpu {

inline constexpr int64_t kLineFloats = 16;

// How many floats one core's level 2 cache holds.
int64_t L2Floats();

// A row stride of an odd number of cache lines, so that a column spreads over all cache sets.
int64_t PaddedStride(int64_t columns);

// Scratch memory: aligned to a cache line, on huge pages if it is large, and already touched, so
// that no timed call takes a page fault. It starts as zeros.
class Buffer {
 public:
  explicit Buffer(int64_t floats);

  float* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(float* memory) const { std::free(memory); }
  };
  std::unique_ptr<float, Free> data_;
};

// `count` equal parts of one buffer; typically one for each thread. They lie two pages apart, or
// a core's prefetcher would run on into the next part and steal its lines from the core using it.
class Buffers {
 public:
  Buffers(int64_t count, int64_t floats);

  float* operator[](int64_t index) const { return buffer_.data() + index * stride_; }

 private:
  int64_t stride_;
  Buffer buffer_;
};

}  // namespace kerneldb::cpu
