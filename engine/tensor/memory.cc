// The host's TensorMemory. A GPU's is in engine/worker/cuda/device_memory.cu.
#include "engine/tensor/memory.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <limits>

#include "engine/tensor/arena.h"
#include "engine/tensor/generator.h"

namespace kerneldb::engine {
namespace {

// Without its sign, a NaN's bits are above those of infinity.
template <class Bits>
int CountAbove(std::span<std::byte> piece, Bits infinity) {
  constexpr Bits kAllButSign = std::numeric_limits<Bits>::max() >> 1;
  const Bits* values = reinterpret_cast<const Bits*>(piece.data());
  int count = 0;
  for (size_t i = 0; i < piece.size() / sizeof(Bits); ++i) {
    count += (values[i] & kAllButSign) > infinity;
  }
  return count;
}

int CountNansIn(std::span<std::byte> piece, DType dtype) {
  if (dtype == DType::kFp16) return CountAbove<uint16_t>(piece, 0x7c00);
  if (dtype == DType::kBf16) return CountAbove<uint16_t>(piece, 0x7f80);
  if (dtype == DType::kFp32) return CountAbove<uint32_t>(piece, 0x7f80'0000);
  return CountAbove<uint64_t>(piece, 0x7ff0'0000'0000'0000);
}

// `values` begin at the element `first`.
void MakeLinesNegative(const Unevenness& how, int64_t first, std::span<double> values) {
  const int64_t end = first + std::ssize(values), length = how.row_length;
  const auto mirror = [&](int64_t i) { values[i - first] = how.Negative(values[i - first]); };
  for (int64_t i = std::max(first, how.last_slab); i < end; ++i) mirror(i);
  for (int64_t i = first / length * length + how.MiddleColumn(); i < end; i += length) {
    if (i >= first) mirror(i);
  }
}

class ArenaMemory : public TensorMemory {
 public:
  explicit ArenaMemory(const Arena& arena) : arena_(arena) {}

  std::span<const std::byte> Read(ByteRange range) override { return Bytes(range); }

  void Write(int64_t offset, std::span<const std::byte> bytes) override {
    const std::span<std::byte> target = Bytes({offset, std::ssize(bytes)});
    arena_.ForPieces(target, [&](std::span<std::byte> piece) {
      std::memcpy(piece.data(), &bytes[piece.data() - target.data()], piece.size());
    });
  }

  void Fill(ByteRange range, std::byte value) override {
    arena_.ForPieces(Bytes(range), [&](std::span<std::byte> piece) {
      std::memset(piece.data(), static_cast<int>(value), piece.size());
    });
  }

  // Equal to itself shifted by one byte means all the same.
  bool IsFilledWith(ByteRange range, std::byte value) override {
    const std::span<std::byte> bytes = Bytes(range);
    return bytes[0] == value && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
  }

  uint64_t Hash(int64_t bytes) override {
    std::atomic<uint64_t> sum = 0;
    arena_.ForPieces(Bytes({0, bytes}), [&](std::span<std::byte> piece) {
      const uint64_t odd_place = 2 * (piece.data() - arena_.bytes().data()) + 1;
      sum += odd_place *
             std::hash<std::string_view>()({reinterpret_cast<char*>(piece.data()), piece.size()});
    });
    return sum;
  }

  int64_t CountNans(const HostTensor& tensor) override {
    std::atomic<int64_t> count = 0;
    arena_.ForPieces(tensor.bytes(),
                     [&](auto piece) { count += CountNansIn(piece, tensor.dtype); });
    return count;
  }

  void Draw(const HostTensor& tensor, const Distribution& distribution, uint64_t seed) override {
    FillRandomly(arena_, tensor, distribution, seed);
  }

  std::vector<double> Gather(const HostTensor& tensor, std::span<const int64_t> indices) override {
    std::vector<double> values(indices.size());
    for (size_t i = 0; i < indices.size(); ++i) values[i] = tensor.Get(indices[i]);
    return values;
  }

  void Scatter(const HostTensor& tensor, std::span<const int64_t> indices,
               std::span<const double> values) override {
    for (size_t i = 0; i < indices.size(); ++i) tensor.Set(indices[i], values[i]);
    arena_.Release();
  }

  void MakeUneven(const HostTensor& tensor, const Unevenness& how) override {
    constexpr int64_t kBlock = 2048;
    std::vector<double> columns(how.width);
    for (int64_t i = 0; i < how.width; ++i) columns[i] = how.columns[i];

    arena_.ForPieces(tensor.bytes(), [&, how](std::span<std::byte> piece) {
      const int64_t begin = (piece.data() - tensor.data) / DTypeBytes(tensor.dtype);
      const int64_t end = begin + piece.size() / DTypeBytes(tensor.dtype);
      std::array<double, kBlock> block;
      for (int64_t at = begin; at < end;) {
        const int64_t column = at % how.width;
        const std::span values(block.data(), std::min({kBlock, end - at, how.width - column}));
        const double row = how.rows[at / how.width];
        tensor.Read(at, values);
        for (size_t i = 0; i < values.size(); ++i) {
          values[i] = how.Scaled(values[i], row, columns[column + i]);
        }
        if (how.has_negative_lines) MakeLinesNegative(how, at, values);
        tensor.Write(at, values);
        at += values.size();
      }
    });
  }

 private:
  std::span<std::byte> Bytes(ByteRange range) const {
    return arena_.bytes().subspan(range.offset, range.bytes);
  }

  const Arena& arena_;
};

}  // namespace

std::unique_ptr<TensorMemory> HostMemory(const Arena& arena) {
  return std::make_unique<ArenaMemory>(arena);
}

}  // namespace kerneldb::engine
