// What the runner does to tensors on a GPU, under emulation, against what it does on the host.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include "engine/measure/patterns.h"
#include "engine/operation/native.h"
#include "tests/cuda/emulator/emulator.h"

namespace kerneldb::engine {
namespace {

DeviceAllocator OnEmulator() {
  void* library = dlopen(KERNELDB_EMULATED_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  const auto allocate =
      reinterpret_cast<DeviceMemory* (*)(int, int64_t)>(dlsym(library, "KerneldbAllocate"));
  emulator::Reset({.order = emulator::Order::kShuffled, .multiprocessors = 1});
  return [=](int64_t bytes) { return std::unique_ptr<DeviceMemory>(allocate(0, bytes)); };
}

// Either side may fuse a product and a sum, which moves the last bit or two of fp32.
void ExpectSameValues(const TensorBlock& host, const TensorBlock& device) {
  device.BringTo(Side::kHost);
  for (size_t i = 0; i < host.tensors.size(); ++i) {
    const HostTensor &ours = host.tensors[i], &theirs = device.tensors[i];
    const double last_bit = ours.dtype == DType::kFp16   ? 0x1p-10
                            : ours.dtype == DType::kBf16 ? 0x1p-7
                            : IsInteger(ours.dtype)      ? 0
                                                         : 0x1p-20;
    Magnitude size;
    for (int64_t j = 0; j < ours.Elements(); ++j) size.Add(ours.Get(j));
    ASSERT_GT(size.largest, 0) << ours.name;
    for (int64_t j = 0; j < ours.Elements(); ++j) {
      ASSERT_NEAR(theirs.Get(j), ours.Get(j), last_bit * size.largest) << ours.Locate(j);
    }
  }
}

TEST(DeviceMemory, DrawsWhatTheHostDraws) {
  const std::vector<std::pair<DType, Distribution>> draws = {
      {DType::kFp32, Uniform()},
      {DType::kFp32, Normal(2, 3).Shifted(6, 100, 66'000)},
      {DType::kFp16, Normal()},
      {DType::kBf16, Uniform(-1, 1)},
      {DType::kFp64, Uniform(5, 6)},
      {DType::kInt32, Uniform(-2, 1000)},
      {DType::kInt64, Uniform(-0x1p63, 0x1p63)}};
  for (const auto& [dtype, distribution] : draws) {
    const TensorSpec spec{std::string(DTypeName(dtype)), {kKeyedBlock + 1001}, dtype};
    const TensorBlock host({&spec, 1}, Arena::kWritable);
    const TensorBlock device({&spec, 1}, Arena::kWritable, Layout::kAligned, OnEmulator());
    ASSERT_NE(device.twin(), nullptr);
    for (const TensorBlock* block : {&host, &device}) {
      block->Overwrite().Draw(block->tensors[0], distribution, 17);
    }
    ExpectSameValues(host, device);
  }
}

TEST(DeviceMemory, MakesTheProbesThatTheHostMakes) {
  for (const DType dtype : {DType::kFp32, DType::kBf16}) {
    const auto operation = WithPrecision(FindOperation("mean-reduction"), {dtype});
    const Workload workload =
        operation->Instantiate({{{"batch_size", 3}, {"dim1", 301}, {"dim2", 13}, {"dim", 1}}});
    const Tensors host(workload.inputs, workload.outputs);
    const Tensors device(workload.inputs, workload.outputs, Layout::kAligned, OnEmulator());
    const std::vector<Pattern> patterns = DerivedPatterns(workload, device);
    EXPECT_EQ(patterns.size(), 3);
    for (const Pattern pattern : patterns) {
      const uint64_t seed = SeedFor(pattern, 0x0123'4567'89ab'cdef);
      DrawInputs(workload, host, seed);
      DrawInputs(workload, device, seed);
      ExpectSameValues(host.inputs(), device.inputs());
    }
  }
}

TEST(DeviceMemory, FindsWhatWasNotWrittenAndWhatShouldNotHaveBeen) {
  const TensorSpec input{"x", {1}}, output{"out", {3, 2999}, DType::kFp16};
  const Tensors tensors({&input, 1}, {&output, 1}, Layout::kAligned, OnEmulator());
  const TensorBlock& outputs = tensors.outputs();
  const HostTensor& out = outputs.tensors[0];
  tensors.PoisonOutputs();
  const uint64_t poisoned = outputs.Hash();
  EXPECT_EQ(tensors.FindNans().value().count, 3 * 2999);

  outputs.Edit().Fill({out.offset, out.Bytes() - 4}, std::byte{});
  EXPECT_NE(outputs.Hash(), poisoned);
  EXPECT_EQ(tensors.FindNans().value().first, 3 * 2999 - 2);
  EXPECT_EQ(tensors.FindStrayWrite(), std::nullopt);

  outputs.Edit().Fill({out.offset + out.Bytes() + 5001, 1}, std::byte{});
  EXPECT_EQ(tensors.FindStrayWrite(), "5,001 bytes past the end of out");
}

}  // namespace
}  // namespace kerneldb::engine
