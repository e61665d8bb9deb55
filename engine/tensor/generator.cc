#include "engine/tensor/generator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#if defined(__x86_64__)
#define KERNELDB_EVERY_WIDTH \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define KERNELDB_EVERY_WIDTH
#endif

namespace kerneldb::engine {
namespace {

// Each block has a 64-bit key of its own, which lets its elements use 32-bit lanes.
constexpr int64_t kKeyedBlock = 1 << 16;

// SplitMix64.
uint64_t BlockKey(uint64_t seed, uint64_t block) {
  uint64_t z = seed + (block + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

// On [0, 1), in steps of 2^-24. A Weyl sequence through two rounds of multiply and shift.
[[gnu::always_inline]] inline float UnitUniform(uint64_t key, uint32_t counter) {
  uint32_t x = counter * 0x9e3779b9 + static_cast<uint32_t>(key);
  x = (x ^ x >> 16) * 0x7feb352d + static_cast<uint32_t>(key >> 32);
  x = (x ^ x >> 15) * 0x846ca68b;
  return static_cast<int32_t>(x >> 8) * 0x1p-24f;
}

// Box-Muller, with short series for the logarithm and the sine because libm's do not vectorise.
[[gnu::always_inline]] inline float UnitNormal(uint64_t key, uint32_t counter) {
  const uint32_t bits = std::bit_cast<uint32_t>(1 - UnitUniform(key, counter));
  const float mantissa = std::bit_cast<float>((bits & 0x7fffff) | 0x3f800000);
  const float t = (mantissa - 1) / (mantissa + 1), t2 = t * t;
  const float log = ((static_cast<int32_t>(bits) >> 23) - 127) * std::numbers::ln2_v<float> +
                    t * (2 + t2 * (2.f / 3 + t2 * (2.f / 5 + t2 * (2.f / 7 + t2 * (2.f / 9)))));
  const float a = (UnitUniform(key, counter + kKeyedBlock) - 0.5f) * std::numbers::pi_v<float>;
  const float a2 = a * a;
  const float sine =
      a * (1 - a2 * (1.f / 6 - a2 * (1.f / 120 - a2 * (1.f / 5040 - a2 * (1.f / 362880)))));
  return std::sqrt(std::abs(2 * log)) * sine;
}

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

// A draw has 24 random bits, too few for a word of packed weights. So it chooses only one of 2^24
// steps of a wide range, and 64 more bits choose a value within that.
template <class Integer>
void GenerateIntegers(const Distribution& distribution, uint64_t seed, int64_t first,
                      std::span<Integer> values) {
  using Wide = __int128;
  const auto [kind, location, scale, shift, shift_begin, shift_end] = distribution;
  const bool is_uniform = kind == Distribution::kUniform;
  const auto floor = [](double x) -> Wide { return std::floor(std::clamp(x, -0x1p65, 0x1p65)); };
  const Wide step = floor(std::ceil(std::abs(scale) * (is_uniform ? 0x1p-24 : 0x1p-20)));
  // An index at the end of its range would be out of bounds.
  Wide highest = std::numeric_limits<Integer>::max();
  if (is_uniform && scale > 0) {
    highest = std::min(highest, floor(std::ceil(location + scale + std::max(shift, 0.0))) - 1);
  }

  std::vector<float> units(values.size());
  Generate({.kind = kind}, seed, first, units);
  for (int64_t i = first; i < first + std::ssize(values); ++i) {
    const bool is_shifted = i >= shift_begin && i < shift_end;
    const Wide value = floor(location + scale * units[i - first] + (is_shifted ? shift : 0)) +
                       (step * BlockKey(~seed, i) >> 64);
    values[i - first] =
        std::max<Wide>(std::min(value, highest), std::numeric_limits<Integer>::min());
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
    } else {
      Generate(distribution, seed, first, As<float>(piece));
    }
  });
}

}  // namespace kerneldb::engine
