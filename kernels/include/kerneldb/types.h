// The element types that C++17 lacks, for kernels and problems, on the CPU or a GPU.
//
// Each is only its bits, so a pointer to one may be cast to a library's own type, such as __half.
// The conversions are exact and portable. A quick kernel uses its processor's instructions instead.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define KERNELDB_HOST_DEVICE __host__ __device__
#else
#define KERNELDB_HOST_DEVICE
#endif

namespace kerneldb {

// A floating-point number that converts to and from float, rounding to the nearest and ties to
// even. `kLargest` is the bits of its largest finite value. If the next are no infinity, larger
// values saturate.
template <int kExponentBits, int kFractionBits, uint32_t kLargest, bool kHasInfinity>
struct NarrowFloat {
  NarrowFloat() = default;

  KERNELDB_HOST_DEVICE NarrowFloat(float value) {  // NOLINT(google-explicit-constructor)
    const uint32_t magnitude = BitsOf(value) & 0x7fffffff;
    const uint32_t below_half = (1U << (kShift - 1)) - 1;
    uint32_t code = (magnitude - kRebias + below_half + (magnitude >> kShift & 1)) >> kShift;
    if (kRebias != 0 && magnitude < kRebias + (1U << 23)) {
      // Adding this leaves the value, in units of the smallest subnormal, in the last bits.
      const uint32_t anchor = kRebias + ((kShift + 1) << 23);
      code = BitsOf(FloatOf(magnitude) + FloatOf(anchor)) - anchor;
    }
    if (code > kLargest) code = kLargest + kHasInfinity;
    if (magnitude > 0x7f800000) code = kSign - 1;
    bits = code | (BitsOf(value) >> 31) * kSign;
  }

  KERNELDB_HOST_DEVICE operator float() const {  // NOLINT(google-explicit-constructor)
    const uint32_t code = bits & (kSign - 1);
    uint32_t magnitude = (code << kShift) + kRebias;
    if (kRebias != 0 && code >> kFractionBits == 0) {
      magnitude = BitsOf(FloatOf(magnitude + (1U << 23)) - FloatOf(kRebias + (1U << 23)));
    }
    if (code > kLargest) magnitude = kHasInfinity && code == kLargest + 1 ? 0x7f800000 : 0x7fc00000;
    return FloatOf(magnitude | (bits & kSign) << (31 - kExponentBits - kFractionBits));
  }

  std::conditional_t<(kExponentBits + kFractionBits > 7), uint16_t, uint8_t> bits;

 private:
  static constexpr uint32_t kSign = 1U << (kExponentBits + kFractionBits);
  static constexpr uint32_t kShift = 23 - kFractionBits;
  static constexpr uint32_t kRebias = (128U - (1U << (kExponentBits - 1))) << 23;

  KERNELDB_HOST_DEVICE static uint32_t BitsOf(float value) {
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return word;
  }
  KERNELDB_HOST_DEVICE static float FloatOf(uint32_t word) {
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
  }
};

using Fp16 = NarrowFloat<5, 10, 0x7bff, true>;
using Bf16 = NarrowFloat<8, 7, 0x7f7f, true>;
using Fp8E4M3 = NarrowFloat<4, 3, 0x7e, false>;  // Up to 448. PyTorch calls it float8_e4m3fn.
using Fp8E5M2 = NarrowFloat<5, 2, 0x7b, true>;

// Each of these is a byte with two 4-bit values, the earlier one in its low bits. Unpack and Pack
// reach the values.
struct Int4x2 {
  uint8_t bits;
};
struct Uint4x2 {
  uint8_t bits;
};
struct Fp4x2 {  // E2M1: 0, 0.5, 1, 1.5, 2, 3, 4 and 6, with a sign.
  uint8_t bits;
};

namespace internal {

using Fp4 = NarrowFloat<2, 1, 7, false>;

KERNELDB_HOST_DEVICE inline int Nibble(uint8_t bits, int64_t index) {
  return bits >> (index & 1) * 4 & 15;
}

}  // namespace internal

// These take the index of a value, and not of a byte.

KERNELDB_HOST_DEVICE inline int Unpack(const Uint4x2* data, int64_t index) {
  return internal::Nibble(data[index >> 1].bits, index);
}
KERNELDB_HOST_DEVICE inline int Unpack(const Int4x2* data, int64_t index) {
  return (internal::Nibble(data[index >> 1].bits, index) ^ 8) - 8;
}
KERNELDB_HOST_DEVICE inline float Unpack(const Fp4x2* data, int64_t index) {
  internal::Fp4 value;
  value.bits = internal::Nibble(data[index >> 1].bits, index);
  return value;
}

// It rewrites the whole byte, so one thread must write both of a byte's values.
template <class Pair>
KERNELDB_HOST_DEVICE void Pack(Pair* data, int64_t index, float value) {
  const int code =
      std::is_same_v<Pair, Fp4x2> ? internal::Fp4(value).bits : static_cast<int>(value);
  const int shift = (index & 1) * 4;
  data[index >> 1].bits = (data[index >> 1].bits & ~(15 << shift)) | (code & 15) << shift;
}

template <class T>
inline constexpr bool kIsPacked =
    std::is_same_v<T, Int4x2> || std::is_same_v<T, Uint4x2> || std::is_same_v<T, Fp4x2>;

}  // namespace kerneldb
