#include "engine/tensor/generator.h"

#include <algorithm>
#include <array>

#include "engine/tensor/draws.h"

#if defined(__x86_64__)
#define KERNELDB_EVERY_WIDTH \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define KERNELDB_EVERY_WIDTH
#endif

namespace kerneldb::engine {
namespace {

KERNELDB_EVERY_WIDTH void GenerateInBlock(const Distribution& distribution, uint64_t key,
                                          uint32_t first, int count, float* values) {
  const float location = distribution.location, scale = distribution.scale;
  if (distribution.kind == Distribution::kUniform) {
    for (int i = 0; i < count; ++i) values[i] = location + scale * UnitUniform(key, first + i);
  } else {
    for (int i = 0; i < count; ++i) values[i] = location + scale * UnitNormal(key, first + i);
  }
}

}  // namespace

void Generate(const Distribution& distribution, uint64_t seed, int64_t first,
              std::span<float> values) {
  const int64_t end = first + std::ssize(values);
  for (int64_t at = first; at < end;) {
    const int count = std::min(end - at, kKeyedBlock - at % kKeyedBlock);
    GenerateInBlock(distribution, BlockKey(seed, at / kKeyedBlock), at % kKeyedBlock, count,
                    &values[at - first]);
    at += count;
  }
  const int64_t shift_end = std::min(end, distribution.shift_end);
  for (int64_t i = std::max(first, distribution.shift_begin); i < shift_end; ++i) {
    values[i - first] += distribution.shift;
  }
}

namespace {

template <class Integer>
void GenerateIntegers(const Distribution& distribution, uint64_t seed, int64_t first,
                      std::span<Integer> values) {
  const IntegerDraws<Integer> draws(distribution, seed);
  for (Integer& value : values) value = draws(first++);
}

// They are fp32's values, rounded to the tensor's type.
void GenerateRounded(const Distribution& distribution, uint64_t seed, const HostTensor& tensor,
                     int64_t first, int64_t end) {
  std::array<float, 1024> drawn;
  std::array<double, drawn.size()> widened;
  for (; first < end; first += std::ssize(drawn)) {
    const size_t count = std::min(std::ssize(drawn), end - first);
    Generate(distribution, seed, first, {drawn.data(), count});
    std::copy_n(drawn.begin(), count, widened.begin());
    tensor.Write(first, {widened.data(), count});
  }
}

template <class Value>
std::span<Value> As(std::span<std::byte> bytes) {
  return {reinterpret_cast<Value*>(bytes.data()), bytes.size() / sizeof(Value)};
}

}  // namespace

void FillRandomly(const Arena& arena, const HostTensor& tensor, const Distribution& distribution,
                  uint64_t seed) {
  arena.ForPieces(tensor.bytes(), [&](std::span<std::byte> piece) {
    const int64_t first = (piece.data() - tensor.data) / DTypeBytes(tensor.dtype);
    if (tensor.dtype == DType::kInt32) {
      GenerateIntegers(distribution, seed, first, As<int32_t>(piece));
    } else if (tensor.dtype == DType::kInt64) {
      GenerateIntegers(distribution, seed, first, As<int64_t>(piece));
    } else if (tensor.dtype == DType::kFp32) {
      Generate(distribution, seed, first, As<float>(piece));
    } else {
      const int64_t end = first + std::ssize(piece) / DTypeBytes(tensor.dtype);
      GenerateRounded(distribution, seed, tensor, first, end);
    }
  });
}

}  // namespace kerneldb::engine
