#include "engine/tensor/tensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/tensor/mapping.h"

namespace kerneldb::engine {
namespace {

constexpr std::byte kNanByte{0xff};     // NaN in every floating-point type.
constexpr std::byte kCanaryByte{0xa5};  // Not NaN, which `+=` would leave as it is.

int64_t RoundUp(int64_t bytes, int64_t unit) { return (bytes + unit - 1) / unit * unit; }

int64_t PaddingOf(Layout layout) { return layout == Layout::kFenced ? kFenceBytes : kPaddingBytes; }

// Each aligned tensor starts at another place in its page, or streaming several at once would make
// loads wait for unrelated stores (4K aliasing).
std::vector<HostTensor> LayOut(std::span<const TensorSpec> specs, Layout layout) {
  std::vector<HostTensor> tensors;
  int64_t end = 0;
  for (const TensorSpec& spec : specs) {
    const int64_t earliest = end + PaddingOf(layout);
    const int64_t offset = layout == Layout::kFenced
                               ? RoundUp(earliest + spec.Bytes(), kFenceBytes) - spec.Bytes()
                               : RoundUp(earliest, 4096) + tensors.size() % 8 * 512;
    tensors.push_back({spec, nullptr, offset});
    end = offset + spec.Bytes();
  }
  return tensors;
}

int64_t EndOf(const HostTensor& tensor) { return tensor.offset + tensor.Bytes(); }

void FillBytes(std::span<std::byte> bytes, std::byte value) {
  std::memset(bytes.data(), static_cast<int>(value), bytes.size());
}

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

int CountNans(std::span<std::byte> piece, DType dtype) {
  if (dtype == DType::kFp16) return CountAbove<uint16_t>(piece, 0x7c00);
  if (dtype == DType::kBf16) return CountAbove<uint16_t>(piece, 0x7f80);
  if (dtype == DType::kFp32) return CountAbove<uint32_t>(piece, 0x7f80'0000);
  return CountAbove<uint64_t>(piece, 0x7ff0'0000'0000'0000);
}

}  // namespace

void RequireRoom(const std::string& what, double bytes, int64_t free_bytes, const char* memory) {
  if (bytes <= free_bytes) return;
  throw Error(
      "{} needs at least {} of {} ({:.0f} bytes), but {} is free ({} bytes); use --size small, or "
      "lower a size with --set",
      what, FormatQuantity(bytes, "bytes"), memory, bytes, FormatQuantity(free_bytes, "bytes"),
      free_bytes);
}

TensorBlock::TensorBlock(std::span<const TensorSpec> specs, Arena::Access access, Layout how)
    : layout(how),
      tensors(LayOut(specs, layout)),
      arena(EndOf(tensors.back()) + PaddingOf(layout), access) {
  for (HostTensor& tensor : tensors) tensor.data = arena.bytes().data() + tensor.offset;
}

std::string TensorBlock::Locate(int64_t offset) const {
  const HostTensor& nearest = *std::ranges::min_element(tensors, {}, [&](const HostTensor& tensor) {
    return std::max(tensor.offset - offset, offset - EndOf(tensor));
  });
  if (offset < nearest.offset) {
    return fmt::format("{} before the start of {}", Count(nearest.offset - offset, "byte"),
                       nearest.name);
  }
  if (offset == EndOf(nearest)) return "just past the end of " + nearest.name;
  if (offset > EndOf(nearest)) {
    return fmt::format("{} past the end of {}", Count(offset - EndOf(nearest), "byte"),
                       nearest.name);
  }
  return nearest.Locate((offset - nearest.offset) / DTypeBytes(nearest.dtype));
}

bool TensorBlock::IsInsideTensor(int64_t offset) const {
  return std::ranges::any_of(tensors, [&](const HostTensor& tensor) {
    return offset >= tensor.offset && offset < EndOf(tensor);
  });
}

std::vector<std::span<std::byte>> TensorBlock::Padding() const {
  std::vector<std::span<std::byte>> gaps;
  int64_t begin = 0;
  for (const HostTensor& tensor : tensors) {
    gaps.push_back(arena.bytes().subspan(begin, tensor.offset - begin));
    begin = EndOf(tensor);
  }
  gaps.push_back(arena.bytes().subspan(begin));
  return gaps;
}

Tensors::Tensors(std::span<const TensorSpec> inputs, std::span<const TensorSpec> outputs,
                 Layout of_inputs)
    : inputs_(inputs, Arena::kReadOnly, of_inputs), outputs_(outputs, Arena::kWritable) {
  // A value read from beyond an input then spoils the result.
  for (const auto gap : inputs_.Padding()) FillBytes(gap, kNanByte);
}

void Tensors::PoisonOutputs() const {
  for (const auto gap : outputs_.Padding()) FillBytes(gap, kCanaryByte);
  for (const HostTensor& output : outputs_.tensors) {
    outputs_.arena.ForPieces(output.bytes(), [](auto piece) { FillBytes(piece, kNanByte); });
  }
}

std::optional<std::string> Tensors::FindStrayWrite() const {
  for (const auto gap : outputs_.Padding()) {
    // Equal to itself shifted by one byte means all the same.
    if (gap[0] == kCanaryByte && std::memcmp(&gap[0], &gap[1], gap.size() - 1) == 0) continue;
    const auto stray = std::ranges::find_if(gap, [](std::byte b) { return b != kCanaryByte; });
    return outputs_.Locate(&*stray - outputs_.arena.bytes().data());
  }
  return std::nullopt;
}

uint64_t Tensors::HashOutputs() const {
  std::atomic<uint64_t> sum = 0;
  for (const HostTensor& output : outputs_.tensors) {
    outputs_.arena.ForPieces(output.bytes(), [&](std::span<std::byte> piece) {
      const uint64_t odd_place = 2 * (piece.data() - outputs_.arena.bytes().data()) + 1;
      sum += odd_place *
             std::hash<std::string_view>()({reinterpret_cast<char*>(piece.data()), piece.size()});
    });
  }
  return sum;
}

std::optional<Tensors::Nans> Tensors::FindNans() const {
  for (const HostTensor& output : outputs_.tensors) {
    if (IsInteger(output.dtype)) continue;
    std::atomic<int64_t> count = 0;
    outputs_.arena.ForPieces(output.bytes(),
                             [&](auto piece) { count += CountNans(piece, output.dtype); });
    for (int64_t i = 0; count > 0 && i < output.Elements(); ++i) {
      if (std::isnan(output.Get(i))) return Nans{count, &output, i};
    }
  }
  return std::nullopt;
}

}  // namespace kerneldb::engine
