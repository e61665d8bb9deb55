// One workload's tensors. They belong to this process, which sets and reads every value itself; a
// worker maps them. For a GPU they have a twin in its memory, which is where they then live.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/tensor/arena.h"
#include "engine/tensor/memory.h"
#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

// Throws an Error that names `what` and the remedy, if its tensors do not fit.
void RequireRoom(const std::string& what, double bytes, int64_t free_bytes,
                 const char* memory = "memory");

enum class Layout {
  kAligned,  // As the kernel interface promises.
  // Each tensor ends where a page does, and a worker faults on the very next byte. So it is aligned
  // only as its elements need.
  kFenced,
};

enum class Side { kHost, kDevice };

// Tensors laid out in one arena, with padding around each.
//
// If the block has a twin on a device, the latest values may lie on either side. Whoever reads or
// writes through `tensors` must first bring them to the host, and afterwards say if it has written.
class TensorBlock {
 public:
  TensorBlock(std::span<const TensorSpec> specs, Arena::Access access,
              Layout how = Layout::kAligned, const DeviceAllocator& on_device = {});

  // Says where a byte of the arena, or near it, lies: "x[2, 5]", "8 bytes past the end of x".
  std::string Locate(int64_t offset) const;
  bool IsInsideTensor(int64_t offset) const;
  std::vector<ByteRange> Padding() const;
  // Returns how much of the arena a device needs: the tensors, and the padding around them.
  int64_t UsedBytes() const;

  const DeviceMemory* twin() const { return twin_.get(); }
  // Copies the values to that side, unless they are there. Without a twin it does nothing.
  void BringTo(Side side) const;
  void NoteWrittenOn(Side side) const;
  // Does both, for whoever is about to change some of the values there.
  void EditOn(Side side) const {
    BringTo(side);
    NoteWrittenOn(side);
  }
  // Returns the side that has the values, the device if both do, to be read.
  TensorMemory& Current() const;
  // Returns the same, to be changed.
  TensorMemory& Edit() const;
  // Returns the device if there is one, where every tensor is about to be replaced.
  TensorMemory& Overwrite() const;
  uint64_t Hash() const { return Current().Hash(UsedBytes()); }

  Layout layout;
  std::vector<HostTensor> tensors;
  Arena arena;

 private:
  std::unique_ptr<TensorMemory> host_ = HostMemory(arena);
  std::unique_ptr<DeviceMemory> twin_;
  mutable std::optional<Side> outdated_;
};

class Tensors {
 public:
  Tensors(std::span<const TensorSpec> inputs, std::span<const TensorSpec> outputs,
          Layout of_inputs = Layout::kAligned, const DeviceAllocator& on_device = {});

  const TensorBlock& inputs() const { return inputs_; }
  const TensorBlock& outputs() const { return outputs_; }

  // Makes every output element NaN, so that nothing is left of an earlier call. A type without NaN
  // gets one of two values in turn, since either may be right. An output that is updated in place
  // gets its input's values instead.
  void PoisonOutputs() const;
  // Says where the padding around the outputs, or a gap in one, was first written to since then.
  std::optional<std::string> FindStrayWrite() const;

  struct Nans {
    int64_t count;
    const HostTensor* tensor;
    int64_t first;
  };
  // Counts those of the first output that has any.
  std::optional<Nans> FindNans() const;

  // The seed from which the constant inputs were last drawn, if there are any.
  mutable std::optional<uint64_t> constants_seed;

 private:
  std::byte PoisonOf(const HostTensor& output) const;
  const HostTensor& InputOf(const HostTensor& in_place) const;
  std::optional<std::string> FindWriteInGap(const HostTensor& output) const;

  TensorBlock inputs_;
  TensorBlock outputs_;
  mutable bool is_odd_call_ = false;
};

}  // namespace kerneldb::engine
