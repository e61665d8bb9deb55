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

}  // namespace
}  // namespace kerneldb::engine
