#include "engine/tensor/tensors.h"

#include <gtest/gtest.h>

#include <cmath>

namespace kerneldb::engine {
namespace {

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
