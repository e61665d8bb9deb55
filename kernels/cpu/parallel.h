#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

namespace kerneldb::cpu {

// Calls body(task, thread) for each task in [0, tasks), with `thread` in [0, threads). Tasks start
// in ascending order, so one may wait for an earlier one. An exception reaches the caller.
void ParallelFor(int threads, int64_t tasks, const std::function<void(int64_t, int)>& body);

constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t RoundUp(int64_t value, int64_t unit) { return CeilDiv(value, unit) * unit; }

struct Range {
  int64_t begin;
  int64_t size;

  constexpr int64_t end() const { return begin + size; }
};

// One of the `parts` consecutive ranges that cover [0, total) and differ in size by at most 1.
constexpr Range Share(int64_t total, int64_t parts, int64_t part) {
  const int64_t size = total / parts;
  const int64_t longer = total % parts;
  return {part * size + std::min(part, longer), size + (part < longer ? 1 : 0)};
}

}  // namespace kerneldb::cpu
