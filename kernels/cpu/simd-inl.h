// The vector type of the Highway target being compiled, and the functions that the kernels need
// beyond Highway's own. Like every -inl.h file, this one is included once for each target.
#if defined(KERNELDB_CPU_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELDB_CPU_SIMD_INL_H
#undef KERNELDB_CPU_SIMD_INL_H
#else
#define KERNELDB_CPU_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "kernels/cpu/vector_width.h"

HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vec = hn::Vec<Tag>;
inline constexpr int64_t kLanes = hn::MaxLanes(Tag());
inline constexpr int kRegisters = HWY_ARCH_ARM_A64 || kLanes == 16 ? 32 : 16;

HWY_INLINE Vec Splat(float value) { return hn::Set(Tag(), value); }
HWY_INLINE Vec LoadVec(const float* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void StoreVec(Vec value, float* to) { hn::StoreU(value, Tag(), to); }

// Starts to bring the line at `address`, which need not be valid, into L2.
HWY_INLINE void PrefetchToL2(const void* address) { __builtin_prefetch(address, 0, 2); }

// e^x = power × (1 + fraction), where power is a power of two.
struct Exponential {
  Vec power;
  Vec fraction;
};

// For x in [-88, 89]. The power is 0 at the lower end and infinite at the upper.
HWY_INLINE Exponential SplitExp(Vec x) {
  // Adding this rounds to an integer, and leaves it in the low bits as a biased exponent.
  const Vec rounder = Splat(0x1.8p23f + 127);
  const Vec biased = hn::MulAdd(x, Splat(1.44269504f), rounder);
  const Vec n = biased - rounder;
  // ln 2 in two parts; the first is so short that its product with n is exact.
  const Vec r = hn::MulAdd(n, Splat(2.12194440e-4f), hn::MulAdd(n, Splat(-0.693359375f), x));
  // |r| ≤ ln 2 / 2, so the Taylor series is cut at a tenth of a unit in the last place.
  const Vec square = r * r;
  Vec series = hn::MulAdd(r, Splat(1.f / 5040), Splat(1.f / 720));
  series = hn::MulAdd(series, square, hn::MulAdd(r, Splat(1.f / 120), Splat(1.f / 24)));
  series = hn::MulAdd(series, square, hn::MulAdd(r, Splat(1.f / 6), Splat(1.f / 2)));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), biased));
  return {hn::BitCast(Tag(), exponent), hn::MulAdd(series, square, r)};
}

// With x as the second operand, a NaN passes through.
HWY_INLINE Vec Limit(Vec x, float low, float high) {
  return hn::Min(Splat(high), hn::Max(Splat(low), x));
}

// In half the instructions of Highway's Exp, which also serves results too small to be normal.
HWY_INLINE Vec Exp(Vec x) {
  const Exponential e = SplitExp(Limit(x, -88, 89));
  return hn::MulAdd(e.power, e.fraction, e.power);
}

HWY_INLINE Vec Sigmoid(Vec x) {
  const Exponential e = SplitExp(Limit(hn::Neg(x), -80, 80));
  return Splat(1) / hn::MulAdd(e.power, e.fraction, e.power + Splat(1));
}

// From e^2x - 1, formed without cancellation, so that it is accurate near 0 too.
HWY_INLINE Vec Tanh(Vec x) {
  const Exponential e = SplitExp(Limit(x + x, -80, 80));
  const Vec less_one = hn::MulAdd(e.power, e.fraction, e.power - Splat(1));
  return less_one / (less_one + Splat(2));
}

}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
