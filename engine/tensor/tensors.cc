#include "engine/tensor/tensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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

}  // namespace

void RequireRoom(const std::string& what, double bytes, int64_t free_bytes, const char* memory) {
  if (bytes <= free_bytes) return;
  throw MachineError(
      "{} needs at least {} of {} ({:.0f} bytes), but {} is free ({} bytes); use --size small, or "
      "lower a size with --set",
      what, FormatQuantity(bytes, "bytes"), memory, bytes, FormatQuantity(free_bytes, "bytes"),
      free_bytes);
}

TensorBlock::TensorBlock(std::span<const TensorSpec> specs, Arena::Access access, Layout how,
                         const DeviceAllocator& on_device)
    : layout(how),
      tensors(LayOut(specs, layout)),
      arena(UsedBytes(), access, on_device ? Arena::kOnDemand : Arena::kAtOnce) {
  for (HostTensor& tensor : tensors) tensor.data = arena.bytes().data() + tensor.offset;
  if (on_device) twin_ = on_device(arena.bytes().size());
  if (twin_) {
    outdated_ = Side::kHost;
  } else {
    arena.MakeResident();
  }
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
  return nearest.LocateByte(offset - nearest.offset);
}

bool TensorBlock::IsInsideTensor(int64_t offset) const {
  return std::ranges::any_of(tensors, [&](const HostTensor& tensor) {
    return offset >= tensor.offset && offset < EndOf(tensor);
  });
}

std::vector<ByteRange> TensorBlock::Padding() const {
  std::vector<ByteRange> gaps;
  int64_t begin = 0;
  for (const HostTensor& tensor : tensors) {
    gaps.push_back({begin, tensor.offset - begin});
    begin = EndOf(tensor);
  }
  gaps.push_back({begin, (twin_ ? UsedBytes() : std::ssize(arena.bytes())) - begin});
  return gaps;
}

int64_t TensorBlock::UsedBytes() const {
  constexpr int64_t kWidestAccess = 16;
  return RoundUp(EndOf(tensors.back()) + PaddingOf(layout), kWidestAccess);
}

void TensorBlock::BringTo(Side side) const {
  if (outdated_ != side) return;
  arena.MakeResident();
  const std::span<std::byte> used = arena.bytes().first(UsedBytes());
  side == Side::kHost ? twin_->Download(used) : twin_->Upload(used);
  outdated_.reset();
}

void TensorBlock::NoteWrittenOn(Side side) const {
  if (twin_) outdated_ = side == Side::kHost ? Side::kDevice : Side::kHost;
}

TensorMemory& TensorBlock::Current() const {
  return twin_ && outdated_ != Side::kDevice ? *twin_ : *host_;
}

TensorMemory& TensorBlock::Edit() const {
  if (!outdated_) NoteWrittenOn(Side::kDevice);
  return Current();
}

TensorMemory& TensorBlock::Overwrite() const {
  NoteWrittenOn(Side::kDevice);
  return Current();
}

Tensors::Tensors(std::span<const TensorSpec> inputs, std::span<const TensorSpec> outputs,
                 Layout of_inputs, const DeviceAllocator& on_device)
    : inputs_(inputs, Arena::kReadOnly, of_inputs, on_device),
      outputs_(outputs, Arena::kWritable, Layout::kAligned, on_device) {
  // A value read from beyond an input then spoils the result.
  for (const ByteRange gap : inputs_.Padding()) inputs_.Edit().Fill(gap, kNanByte);
}

void Tensors::PoisonOutputs() const {
  is_odd_call_ = !is_odd_call_;
  TensorMemory& memory = outputs_.Overwrite();
  for (const ByteRange gap : outputs_.Padding()) memory.Fill(gap, kCanaryByte);
  for (const HostTensor& output : outputs_.tensors) {
    if (output.is_in_place) {
      memory.Write(output.offset, inputs_.Current().Read({InputOf(output).offset, output.Bytes()}));
    } else {
      memory.Fill({output.offset, output.Bytes()}, PoisonOf(output));
    }
  }
}

std::byte Tensors::PoisonOf(const HostTensor& output) const {
  const bool has_nan = !IsInteger(output.dtype) && !IsPacked(output.dtype);
  return has_nan || is_odd_call_ ? kNanByte : std::byte{0x66};
}

const HostTensor& Tensors::InputOf(const HostTensor& in_place) const {
  return *std::ranges::find(inputs_.tensors, in_place.name, &HostTensor::name);
}

std::optional<std::string> Tensors::FindWriteInGap(const HostTensor& output) const {
  const std::span<const std::byte> now = outputs_.Current().Read({output.offset, output.Bytes()});
  std::span<const std::byte> before;
  if (output.is_in_place) before = inputs_.Current().Read({InputOf(output).offset, output.Bytes()});
  const int64_t width = DTypeBytes(output.dtype);
  std::optional<std::string> place;
  output.ForEachGap([&](int64_t first, int64_t count) {
    for (int64_t i = first * width; i < (first + count) * width && !place; ++i) {
      if (now[i] != (before.empty() ? PoisonOf(output) : before[i])) place = output.LocateByte(i);
    }
  });
  return place;
}

std::optional<std::string> Tensors::FindStrayWrite() const {
  for (const ByteRange gap : outputs_.Padding()) {
    if (outputs_.Current().IsFilledWith(gap, kCanaryByte)) continue;
    outputs_.BringTo(Side::kHost);
    const std::span<std::byte> bytes = outputs_.arena.bytes().subspan(gap.offset, gap.bytes);
    const auto stray = std::ranges::find_if(bytes, [](std::byte b) { return b != kCanaryByte; });
    return outputs_.Locate(gap.offset + (stray - bytes.begin()));
  }
  for (const HostTensor& output : outputs_.tensors) {
    if (auto place = output.strides.empty() ? std::nullopt : FindWriteInGap(output)) return place;
  }
  return std::nullopt;
}

std::optional<Tensors::Nans> Tensors::FindNans() const {
  for (const HostTensor& output : outputs_.tensors) {
    if (!IsWideFloat(output.dtype)) continue;
    const HostTensor storage = output.Storage();
    const int64_t in_gaps = output.is_in_place ? 0 : storage.Elements() - output.Elements();
    const int64_t count = outputs_.Current().CountNans(storage) - in_gaps;
    if (count <= 0) continue;
    outputs_.BringTo(Side::kHost);
    for (int64_t i = 0; i < output.Elements(); ++i) {
      if (std::isnan(output.Get(i))) return Nans{count, &output, i};
    }
  }
  return std::nullopt;
}

}  // namespace kerneldb::engine
