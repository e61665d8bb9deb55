#include "engine/tensor/generator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/tensor/tensors.h"

namespace kerneldb::engine {
namespace {

std::vector<float> Generated(const Distribution& distribution, uint64_t seed, int64_t first,
                             size_t count) {
  std::vector<float> values(count);
  Generate(distribution, seed, first, values);
  return values;
}

double MeanProduct(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(b.begin(), b.end(), a.begin(), 0.0) / b.size();
}

TEST(Generator, AnySliceEqualsThatPartOfTheWhole) {
  const int64_t base = int64_t{1} << 33;
  const Distribution shifted = Uniform().Shifted(6, base + 70'000, base + 70'010);
  const std::vector<float> whole = Generated(shifted, 7, base, 140'000);
  const std::vector<float> part = Generated(shifted, 7, base + 60'001, 10'005);
  EXPECT_TRUE(std::equal(part.begin(), part.end(), whole.begin() + 60'001));
  EXPECT_EQ(std::ranges::count_if(whole, [](float value) { return value >= 6; }), 10);
  EXPECT_NE(whole, Generated(shifted, 7, 0, 140'000));
}

TEST(Generator, NormalsHaveTheRightMomentsAndNoCorrelation) {
  constexpr size_t kCount = 400'000;
  const std::vector<float> z = Generated(Normal(), 1, 0, kCount);
  std::vector<float> squares(kCount);
  std::ranges::transform(z, squares.begin(), [](float value) { return value * value; });
  EXPECT_NEAR(std::accumulate(z.begin(), z.end(), 0.0) / kCount, 0, 0.006);
  EXPECT_NEAR(MeanProduct(z, z), 1, 0.01);
  EXPECT_NEAR(MeanProduct(squares, squares), 3, 0.06);
  for (const size_t lag : {1, 2, 16, 4096, 65536}) {
    EXPECT_NEAR(MeanProduct(z, std::span(z).subspan(lag)), 0, 0.007) << lag;
  }
  EXPECT_NEAR(MeanProduct(z, Generated(Normal(), 2, 0, kCount)), 0, 0.007);
}

TEST(Generator, WideIntegersGetAllTheirBits) {
  const Tensors tensors({{{"words", {4000}, DType::kInt64}}}, {{{"out", {1}}}});
  const HostTensor& words = tensors.inputs().tensors[0];
  FillRandomly(tensors.inputs().arena, words, Uniform(-0x1p63, 0x1p63), 1);
  const std::span values(reinterpret_cast<const uint64_t*>(words.data), 4000);
  for (int bit = 0; bit < 64; ++bit) {
    EXPECT_NEAR(std::ranges::count_if(values, [&](uint64_t x) { return (x >> bit & 1) != 0; }),
                2000, 150)
        << bit;
  }
}

TEST(Generator, IntegersStayInsideTheirRange) {
  const Tensors tensors({{{"index", {1000}, DType::kInt64}}}, {{{"out", {1}}}});
  const HostTensor& index = tensors.inputs().tensors[0];
  FillRandomly(tensors.inputs().arena, index, Uniform(-2, 3), 1);
  std::set<double> seen;
  for (int i = 0; i < 1000; ++i) seen.insert(index.Get(i));
  EXPECT_EQ(seen, std::set<double>({-2, -1, 0, 1, 2}));
}

}  // namespace
}  // namespace kerneldb::engine
