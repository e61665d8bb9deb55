// The random values of inputs and probes, one element at a time.
//
// Each depends on a seed and the element's index alone. So any number of threads can draw a tensor,
// and a GPU, which compiles these same functions, draws what the host would.
#pragma once

#include <kerneldb/problem.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#ifdef __CUDACC__
#define KERNELDB_ANYWHERE __host__ __device__ __forceinline__
#else
#define KERNELDB_ANYWHERE [[gnu::always_inline]] inline
#endif

namespace kerneldb::engine {

// Each block has a 64-bit key of its own, which lets its elements use 32-bit lanes.
inline constexpr int64_t kKeyedBlock = 1 << 16;

// SplitMix64.
KERNELDB_ANYWHERE uint64_t BlockKey(uint64_t seed, uint64_t block) {
  uint64_t z = seed + (block + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

// On [0, 1), in steps of 2^-24. A Weyl sequence through two rounds of multiply and shift.
KERNELDB_ANYWHERE float UnitUniform(uint64_t key, uint32_t counter) {
  uint32_t x = counter * 0x9e3779b9 + static_cast<uint32_t>(key);
  x = (x ^ x >> 16) * 0x7feb352d + static_cast<uint32_t>(key >> 32);
  x = (x ^ x >> 15) * 0x846ca68b;
  return static_cast<int32_t>(x >> 8) * 0x1p-24f;
}

// Box-Muller, with short series for the logarithm and the sine because libm's do not vectorise.
KERNELDB_ANYWHERE float UnitNormal(uint64_t key, uint32_t counter) {
  const auto bits = __builtin_bit_cast(uint32_t, 1 - UnitUniform(key, counter));
  const auto mantissa = __builtin_bit_cast(float, (bits & 0x7fffff) | 0x3f800000);
  const float t = (mantissa - 1) / (mantissa + 1), t2 = t * t;
  const float log = ((static_cast<int32_t>(bits) >> 23) - 127) * std::numbers::ln2_v<float> +
                    t * (2 + t2 * (2.f / 3 + t2 * (2.f / 5 + t2 * (2.f / 7 + t2 * (2.f / 9)))));
  const float a = (UnitUniform(key, counter + kKeyedBlock) - 0.5f) * std::numbers::pi_v<float>;
  const float a2 = a * a;
  const float sine =
      a * (1 - a2 * (1.f / 6 - a2 * (1.f / 120 - a2 * (1.f / 5040 - a2 * (1.f / 362880)))));
  return std::sqrt(std::abs(2 * log)) * sine;
}

KERNELDB_ANYWHERE float UnitDraw(Distribution::Kind kind, uint64_t seed, int64_t index) {
  const uint64_t key = BlockKey(seed, index / kKeyedBlock);
  return kind == Distribution::kUniform ? UnitUniform(key, index % kKeyedBlock)
                                        : UnitNormal(key, index % kKeyedBlock);
}

KERNELDB_ANYWHERE double ShiftAt(const Distribution& distribution, int64_t index) {
  const bool is_shifted = index >= distribution.shift_begin && index < distribution.shift_end;
  return is_shifted ? distribution.shift : 0;
}

// What an fp64 value gains, within one step of its draw, so that narrowing it to fp32 loses
// something.
KERNELDB_ANYWHERE double FinerBits(const Distribution& distribution, uint64_t seed, int64_t index) {
  return distribution.scale * 0x1p-77 * static_cast<double>(BlockKey(~seed, index) >> 11);
}

// A draw has 24 random bits, too few for a word of packed weights. So it chooses only one of 2^24
// steps of a wide range, and 64 more bits choose a value within that.
template <class Integer>
class IntegerDraws {
 public:
  IntegerDraws(const Distribution& distribution, uint64_t seed)
      : distribution_(distribution), seed_(seed) {
    const auto [kind, location, scale, shift, shift_begin, shift_end] = distribution;
    const bool is_uniform = kind == Distribution::kUniform;
    step_ = Floor(std::ceil(std::abs(scale) * (is_uniform ? 0x1p-24 : 0x1p-20)));
    // An index at the end of its range would be out of bounds.
    if (is_uniform && scale > 0) {
      highest_ = std::min(highest_, Floor(std::ceil(location + scale + std::max(shift, 0.0))) - 1);
    }
  }

  KERNELDB_ANYWHERE Integer operator()(int64_t index) const {
    const float unit = UnitDraw(distribution_.kind, seed_, index);
    const Wide value =
        Floor(distribution_.location + distribution_.scale * unit + ShiftAt(distribution_, index)) +
        (step_ * BlockKey(~seed_, index) >> 64);
    return std::max<Wide>(std::min(value, highest_), std::numeric_limits<Integer>::min());
  }

 private:
  using Wide = __int128;

  KERNELDB_ANYWHERE static Wide Floor(double x) {
    return std::floor(std::fmin(std::fmax(x, -0x1p65), 0x1p65));
  }

  Distribution distribution_;
  uint64_t seed_;
  Wide step_;
  Wide highest_ = std::numeric_limits<Integer>::max();
};

// Factors from 1/4 to 1 for the rows or the columns. Each is a factor of its own, which shows a
// stride, times that of its sixteenth of the axis, which shows a part that was left out.
class AxisFactors {
 public:
  AxisFactors(int64_t length, uint64_t seed)
      : key_(BlockKey(seed, 0)), bands_per_step_(16.0 / length) {}

  KERNELDB_ANYWHERE float operator[](int64_t i) const {
    constexpr int kPeriod = 4099;  // A prime, which no tile's size divides.
    const int band = static_cast<int>(i * bands_per_step_);
    return (1 + UnitUniform(key_, i % kPeriod)) * (1 + UnitUniform(key_, kPeriod + band)) / 4;
  }

 private:
  uint64_t key_;
  double bands_per_step_;
};

// How a probe makes a tensor's rows and columns differ in scale and sign.
//
// Where signs are random, no long row is all negative, and so a maximum may start from zero. So the
// middle column is made negative, and so is the last index of the first axis.
struct Unevenness {
  KERNELDB_ANYWHERE double Scaled(double value, double row, double column) const {
    return rest + (value - rest) * row * column;
  }
  KERNELDB_ANYWHERE double Negative(double value) const {
    const double highest = rest + 0.05 * (low - rest);  // Plainly not zero.
    return value == 0 ? 0 : std::fmin(std::fmax(rest - std::abs(value - rest), low), highest);
  }
  KERNELDB_ANYWHERE int64_t MiddleColumn() const { return (row_length - 1) / 2; }

  double low, rest;  // Of the tensor's Domain.
  int64_t row_length;
  int64_t width;  // A row that is longer than this is scaled as several.
  AxisFactors rows, columns;
  bool has_negative_lines;
  int64_t last_slab;  // The first element that has the last index of the first axis.
};

}  // namespace kerneldb::engine
