// The part of Highway that the kernels use, with 16 lanes on any processor. It exercises the tiles
// and the index arithmetic of AVX-512, though not its instructions.
#pragma once

#include <hwy/base.h>
#include <hwy/targets.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#undef HWY_TARGET
#define HWY_TARGET HWY_AVX3
#define HWY_NAMESPACE N_WIDE
#define HWY_ONCE 1
#define HWY_BEFORE_NAMESPACE() static_assert(true)
#define HWY_AFTER_NAMESPACE() static_assert(true)
#define HWY_EXPORT(function) static_assert(true)
#define HWY_DYNAMIC_DISPATCH(function) N_WIDE::function

namespace hwy::N_WIDE {

template <class T>
struct ScalableTag {
  using Vector [[gnu::vector_size(64)]] = T;
};
template <class Tag>
using Vec = typename Tag::Vector;
template <class Tag>
using RebindToUnsigned = ScalableTag<uint32_t>;

using FloatTag = ScalableTag<float>;
using Floats = Vec<FloatTag>;

constexpr size_t MaxLanes(FloatTag) { return 16; }

inline Floats Set(FloatTag, float value) { return value - Floats{}; }
inline float GetLane(Floats v) { return v[0]; }
inline Floats Neg(Floats v) { return -v; }
inline Floats MulAdd(Floats a, Floats b, Floats c) { return a * b + c; }
inline Floats Min(Floats a, Floats b) { return a < b ? a : b; }
inline Floats Max(Floats a, Floats b) { return a > b ? a : b; }

inline Floats LoadU(FloatTag, const float* from) {
  Floats v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

inline void StoreU(Floats v, FloatTag, float* to) { std::memcpy(to, &v, sizeof v); }

// The real instruction faults on a misaligned address.
inline void Stream(Floats v, FloatTag tag, float* to) {
  if (reinterpret_cast<uintptr_t>(to) % sizeof v != 0) std::abort();
  StoreU(v, tag, to);
}

inline Floats SumOfLanes(FloatTag tag, Floats v) {
  float sum = 0;
  for (size_t i = 0; i < MaxLanes(tag); ++i) sum += v[i];
  return Set(tag, sum);
}

// These work within each part of four lanes.
template <class Lane>
Floats FromLanes(Lane lane) {
  Floats v;
  for (int i = 0; i < 16; ++i) v[i] = lane(i / 4 * 4, i % 4);
  return v;
}

inline Floats LoadDup128(FloatTag, const float* from) {
  return FromLanes([&](int, int i) { return from[i]; });
}

template <int kLane>
Floats Broadcast(Floats v) {
  return FromLanes([&](int part, int) { return v[part + kLane]; });
}

inline Floats InterleaveLower(FloatTag, Floats a, Floats b) {
  return FromLanes([&](int part, int i) { return (i % 2 == 0 ? a : b)[part + i / 2]; });
}

inline Floats InterleaveUpper(FloatTag, Floats a, Floats b) {
  return FromLanes([&](int part, int i) { return (i % 2 == 0 ? a : b)[part + 2 + i / 2]; });
}

template <class Tag, class From>
Vec<Tag> BitCast(Tag, From v) {
  return reinterpret_cast<Vec<Tag>>(v);
}

template <int kBits, class Integers>
Integers ShiftLeft(Integers v) {
  return v << kBits;
}

}  // namespace hwy::N_WIDE
