#include "engine/tensor/generator.h"

#include <algorithm>
#include <array>

#include "base/machine.h"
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
void GenerateIntegers(const Distribution& distribution, uint64_t seed, const HostTensor& tensor,
                      int64_t first, int64_t end) {
  const IntegerDraws<Integer> draws(distribution, seed);
  for (int64_t i = first; i < end; ++i) reinterpret_cast<Integer*>(tensor.data)[i] = draws(i);
}

// They are fp32's values, rounded to the tensor's type or refined for it. An integer's are rounded
// down, and so a uniform draw that fp32 has rounded up to the end of its range is taken back.
void GenerateRounded(const Distribution& distribution, uint64_t seed, const HostTensor& tensor,
                     int64_t first, int64_t end) {
  const auto [kind, location, scale, shift, shift_begin, shift_end] = distribution;
  auto [lowest, highest] = RangeOfInteger(tensor.dtype);
  if (kind == Distribution::kUniform && scale > 0) {
    highest = std::min(highest, std::ceil(location + scale + std::max(shift, 0.0)) - 1);
  }

  std::array<float, 1024> drawn;
  std::array<double, drawn.size()> widened;
  for (; first < end; first += std::ssize(drawn)) {
    const std::span values(drawn.data(), std::min(std::ssize(drawn), end - first));
    Generate(distribution, seed, first, values);
    if (IsInteger(tensor.dtype)) {
      for (float& value : values) {
        value = std::max(std::min<double>(std::floor(value), highest), lowest);
      }
    }
    std::ranges::copy(values, widened.begin());
    for (size_t i = 0; i < values.size() && tensor.dtype == DType::kFp64; ++i) {
      widened[i] += FinerBits(distribution, seed, first + i);
    }
    tensor.Write(first, {widened.data(), values.size()});
  }
}

void FillPiece(const HostTensor& tensor, std::span<std::byte> piece,
               const Distribution& distribution, uint64_t seed) {
  const int64_t first = (piece.data() - tensor.data) * 8 / DTypeBits(tensor.dtype);
  const size_t count = piece.size() * 8 / DTypeBits(tensor.dtype);
  if (tensor.dtype == DType::kFp32) {
    return Generate(distribution, seed, first, {reinterpret_cast<float*>(piece.data()), count});
  }
  const auto generate = tensor.dtype == DType::kInt32    ? GenerateIntegers<int32_t>
                        : tensor.dtype == DType::kInt64  ? GenerateIntegers<int64_t>
                        : tensor.dtype == DType::kUint32 ? GenerateIntegers<uint32_t>
                        : tensor.dtype == DType::kUint64 ? GenerateIntegers<uint64_t>
                                                         : GenerateRounded;
  generate(distribution, seed, tensor, first, first + count);
}

}  // namespace

void FillRandomly(const HostTensor& tensor, const Distribution& distribution, uint64_t seed) {
  constexpr int64_t kPieceBytes = 1 << 18;
  const std::span<std::byte> bytes = tensor.bytes();
  ParallelForPieces(bytes.size(), kPieceBytes, [&](int64_t begin, int64_t end) {
    FillPiece(tensor, bytes.subspan(begin, end - begin), distribution, seed);
  });
}

void FillRandomly(const Arena& arena, const HostTensor& tensor, const Distribution& distribution,
                  uint64_t seed) {
  arena.ForPieces(tensor.bytes(),
                  [&](auto piece) { FillPiece(tensor, piece, distribution, seed); });
}

}  // namespace kerneldb::engine
