// What is done to a block's values between calls, by the processor in whose memory they lie.
//
// A GPU's memory is a hundred times as quick as the bus that leads to it. So on a GPU the inputs
// are drawn there, the outputs are scanned there, and values cross only when they are to be
// compared. Tensors are found by their offsets, and every method returns only when its work is
// done.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/tensor/draws.h"
#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

struct ByteRange {
  int64_t offset;
  int64_t bytes;
};

class TensorMemory {
 public:
  virtual ~TensorMemory() = default;

  // What Read returns lasts until the next call of any method.
  virtual std::span<const std::byte> Read(ByteRange range) = 0;
  virtual void Write(int64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void Fill(ByteRange range, std::byte value) = 0;
  virtual bool IsFilledWith(ByteRange range, std::byte value) = 0;
  // Of the first `bytes`. Each kind of memory has a hash of its own.
  virtual uint64_t Hash(int64_t bytes) = 0;

  // The rest take dense tensors, of a type that IsWideFloat.
  virtual int64_t CountNans(const HostTensor& tensor) = 0;

  // This also takes int32 and int64.
  virtual void Draw(const HostTensor& tensor, const Distribution& distribution, uint64_t seed) = 0;

  // The indices are all different.
  virtual std::vector<double> Gather(const HostTensor& tensor,
                                     std::span<const int64_t> indices) = 0;
  virtual void Scatter(const HostTensor& tensor, std::span<const int64_t> indices,
                       std::span<const double> values) = 0;
  virtual void MakeUneven(const HostTensor& tensor, const Unevenness& unevenness) = 0;
};

// A twin of an arena on a GPU. It belongs to the runner, and workers map it as they would the
// arena.
class DeviceMemory : public TensorMemory {
 public:
  // Returns the text by which another process can map it.
  virtual std::string Handle() const = 0;

  // These copy its first bytes. They are always given the same `host`, which outlasts this.
  virtual void Upload(std::span<std::byte> host) = 0;
  virtual void Download(std::span<std::byte> host) = 0;
};

// Returns null if the device's memory cannot be shared with other processes.
using DeviceAllocator = std::function<std::unique_ptr<DeviceMemory>(int64_t bytes)>;

class Arena;
std::unique_ptr<TensorMemory> HostMemory(const Arena& arena);

}  // namespace kerneldb::engine
