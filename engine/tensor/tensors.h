// One workload's tensors. They live in this process, which sets and reads every value itself; a
// worker maps them, and can write only to the outputs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/tensor/arena.h"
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

// Tensors laid out in one arena, with padding around each.
struct TensorBlock {
  TensorBlock(std::span<const TensorSpec> specs, Arena::Access access,
              Layout how = Layout::kAligned);

  // Says where a byte of the arena, or near it, lies: "x[2, 5]", "8 bytes past the end of x".
  std::string Locate(int64_t offset) const;
  bool IsInsideTensor(int64_t offset) const;
  std::vector<std::span<std::byte>> Padding() const;

  Layout layout;
  std::vector<HostTensor> tensors;
  Arena arena;
};

class Tensors {
 public:
  Tensors(std::span<const TensorSpec> inputs, std::span<const TensorSpec> outputs,
          Layout of_inputs = Layout::kAligned);

  const TensorBlock& inputs() const { return inputs_; }
  const TensorBlock& outputs() const { return outputs_; }

  // Makes every output element NaN (or −1), so that nothing is left of an earlier call.
  void PoisonOutputs() const;
  // Says where the padding around the outputs was first written to since then.
  std::optional<std::string> FindStrayWrite() const;

  // Returns a hash of the outputs' values.
  uint64_t HashOutputs() const;

  struct Nans {
    int64_t count;
    const HostTensor* tensor;
    int64_t first;
  };
  // Counts those of the first output that has any.
  std::optional<Nans> FindNans() const;

 private:
  TensorBlock inputs_;
  TensorBlock outputs_;
};

}  // namespace kerneldb::engine
