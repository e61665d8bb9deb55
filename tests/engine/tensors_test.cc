#include "engine/tensor/tensors.h"

#include <gtest/gtest.h>

#include <cmath>

#include "engine/tensor/npy.h"

namespace kerneldb::engine {
namespace {

TEST(Npy, WhatIsWrittenInAnyTypeIsReadBack) {
  const TemporaryFolder folder;
  const std::vector<double> values = {1, 0, 0, 1, 1, 1, 0, 1};
  for (const std::string_view name : kDTypeNames) {
    SCOPED_TRACE(name);
    const Tensors tensors({{{"x", {1}}}}, {{{"out", {2, 4}, ParseDType(name).value()}}});
    tensors.outputs().tensors[0].Write(0, values);
    ReplaceFile(folder.path() / "out.npy", EncodeNpy(tensors.outputs().tensors[0]));
    const NpyArray array = ReadNpy(folder.path() / "out.npy");
    ASSERT_EQ(array.tensor().shape, (Shape{2, 4}));
    std::vector<double> again(values.size());
    array.tensor().Read(0, again);
    EXPECT_EQ(again, values);
  }
}

TEST(Tensors, AnUnwrittenValueIsFoundInEveryFloatingPointType) {
  for (const DType dtype : {DType::kFp16, DType::kBf16, DType::kFp32, DType::kFp64}) {
    SCOPED_TRACE(DTypeName(dtype));
    const Tensors tensors({{{"x", {1}}}}, {{{"out", {5}, dtype}}});
    const HostTensor& out = tensors.outputs().tensors[0];
    tensors.PoisonOutputs();
    out.Set(0, INFINITY);
    out.Set(1, -INFINITY);
    out.Set(2, -1);
    out.Set(4, NAN);
    const std::optional<Tensors::Nans> nans = tensors.FindNans();
    ASSERT_TRUE(nans);
    EXPECT_EQ(nans->count, 2);
    EXPECT_EQ(nans->first, 3);
    out.Set(3, 0);
    out.Set(4, 0);
    EXPECT_FALSE(tensors.FindNans());
  }
}

// Between each two neighbouring values, the midpoint goes to the even one and anything else to the
// nearer.
template <class Narrow>
void ExpectRoundsEveryValue(decltype(Narrow::bits) largest_bits, float largest) {
  Narrow low, high;
  for (low.bits = 0, high.bits = 1; high.bits <= largest_bits; ++low.bits, ++high.bits) {
    const float middle = low + (high - low) / 2;
    ASSERT_LT(low, high);
    ASSERT_EQ(Narrow(static_cast<float>(high)).bits, high.bits);
    ASSERT_EQ(Narrow(std::nextafter(middle, 0.0F)).bits, low.bits);
    ASSERT_EQ(Narrow(-std::nextafter(middle, INFINITY)), -high);
    ASSERT_EQ(Narrow(middle).bits, low.bits % 2 == 0 ? low.bits : high.bits);
  }
  EXPECT_EQ(low, largest);
}

TEST(Tensors, EveryNarrowFloatRoundsRightly) {
  ExpectRoundsEveryValue<Fp16>(0x7bff, 65504);
  ExpectRoundsEveryValue<Bf16>(0x7f7f, 0x1.fep127);
  ExpectRoundsEveryValue<Fp8E4M3>(0x7e, 448);
  ExpectRoundsEveryValue<Fp8E5M2>(0x7b, 57344);
  ExpectRoundsEveryValue<internal::Fp4>(7, 6);
  EXPECT_EQ(Fp8E4M3(0x1p-9F).bits, 1);
  EXPECT_EQ(Fp8E5M2(0x1p-16F).bits, 1);
  EXPECT_EQ(Fp8E4M3(1e9F), 448);
  EXPECT_EQ(Fp8E5M2(1e9F), INFINITY);
  EXPECT_TRUE(std::isnan(Fp8E4M3(NAN)) && std::isnan(Fp8E5M2(NAN)) && std::isnan(Bf16(NAN)));
}

TEST(Tensors, ElementsAndGapsShareOutAStridedTensorsMemory) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    TensorSpec tensor{"x", Shape(1 + random() % 4)};
    tensor.strides = tensor.shape;
    std::vector<size_t> order(tensor.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    for (int64_t extent = 1; const size_t axis : order) {
      tensor.shape[axis] = 1 + random() % 3;
      tensor.strides[axis] = extent + random() % 3;
      extent = tensor.shape[axis] * tensor.strides[axis];
    }
    ASSERT_EQ(FaultInStrides(tensor.shape, tensor.strides), "");
    std::vector<int> uses(tensor.Bytes() / 4);
    for (int64_t i = 0; i < tensor.Elements(); ++i) {
      ++uses.at(tensor.OffsetOf(i));
      ASSERT_EQ(tensor.LocateByte(4 * tensor.OffsetOf(i)), tensor.Locate(i));
    }
    tensor.ForEachGap([&](int64_t first, int64_t count) {
      while (count-- > 0) ++uses.at(first++);
    });
    ASSERT_EQ(std::ranges::count(uses, 1), std::ssize(uses)) << trial;
  }
}

TEST(Tensors, HalfFloatsRoundToTheNearestAndTiesToEven) {
  const auto rounded = [](DType dtype, double value) {
    uint16_t bits = 0;
    const HostTensor tensor{{"x", {1}, dtype}, reinterpret_cast<std::byte*>(&bits)};
    tensor.Set(0, value);
    return tensor.Get(0);
  };
  EXPECT_EQ(rounded(DType::kFp16, 2049), 2048);
  EXPECT_EQ(rounded(DType::kFp16, 2051), 2052);
  EXPECT_EQ(rounded(DType::kFp16, -0x1.8p-24), -0x1p-23);
  EXPECT_EQ(rounded(DType::kFp16, 65519), 65504);
  EXPECT_EQ(rounded(DType::kFp16, 65520), INFINITY);
  EXPECT_EQ(rounded(DType::kBf16, 257), 256);
  EXPECT_EQ(rounded(DType::kBf16, 259), 260);
  EXPECT_EQ(rounded(DType::kBf16, 0x1p-130), 0x1p-130);
}

}  // namespace
}  // namespace kerneldb::engine
