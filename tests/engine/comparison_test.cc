#include "engine/measure/comparison.h"

#include <gtest/gtest.h>

#include <cmath>

#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

// Gives these values, one to a slice.
class ListOracle : public Oracle {
 public:
  explicit ListOracle(std::vector<Expected::Value> values) : values_(std::move(values)) {}
  void FillInputs(const Tensors&, Draw, uint64_t) override {}
  int64_t SliceCount() const override { return values_.size(); }
  Expected Slice(const Tensors&, int64_t slice) const override { return {{values_[slice]}}; }

 private:
  std::vector<Expected::Value> values_;
};

// Compares one fp32 output with `expected`. Without scales, whole tensors must compare alike.
int64_t CountWrong(const std::vector<double>& actual, const std::vector<Expected::Value>& expected,
                   const Tolerance& tolerance = {}) {
  const Shape shape = {std::ssize(actual)};
  const Tensors tensors({{{"right", shape, DType::kFp64}}}, {{{"out", shape}}});
  tensors.outputs().tensors[0].Write(0, actual);
  ListOracle oracle(expected);
  const Comparison comparison = CompareAll(oracle, tensors, tolerance);
  if (!comparison.has_scales) {
    for (const Expected::Value& each : expected) {
      tensors.inputs().tensors[0].Set(each.index, each.value);
    }
    EXPECT_EQ(CompareTensors(tensors.inputs().tensors, tensors.outputs().tensors, tolerance).wrong,
              comparison.wrong);
  }
  return comparison.wrong;
}

TEST(Comparison, TheToleranceIsAbsolutePlusRelative) {
  EXPECT_EQ(CountWrong({0.9e-4, 100.0100}, {{0, 0}, {1, 100}}), 0);
  EXPECT_EQ(CountWrong({1.1e-4, 100.0102}, {{0, 0}, {1, 100}}), 2);
}

TEST(Comparison, NanNeverPassesAndAnInfinityOnlyItself) {
  EXPECT_EQ(
      CountWrong({NAN, INFINITY, 1e38, -INFINITY}, {{0, 1}, {1, 1}, {2, INFINITY}, {3, INFINITY}}),
      4);
  EXPECT_EQ(CountWrong({INFINITY}, {{0, INFINITY}}), 0);
  EXPECT_THROW(CountWrong({NAN}, {{0, NAN}}), Failure);
}

TEST(Comparison, AScaleOrTheRmsWidensIt) {
  EXPECT_EQ(CountWrong({1.05}, {{0, 1, 1000}}), 0);
  EXPECT_EQ(CountWrong({1.05}, {{0, 1, 1000}}, {.comparator = kPlainComparator}), 1);
  EXPECT_EQ(CountWrong({0.07, 1000}, {{0, 0}, {1, 1000}}, {.absolute = 0, .of_rms = 1e-4}), 0);
  EXPECT_EQ(CountWrong({0.08, 1000}, {{0, 0}, {1, 1000}}, {.absolute = 0, .of_rms = 1e-4}), 1);
}

// Says that every element is 0, one to a slice.
ListOracle Zeros(int64_t slices) {
  std::vector<Expected::Value> values;
  values.reserve(slices);
  for (int64_t i = 0; i < slices; ++i) values.push_back({i, 0});
  return ListOracle(values);
}

TEST(Comparison, TheShareThatMatchesIsOfTheWorstOutputHoweverTheyAreCompared) {
  const std::vector<TensorSpec> specs = {{"a", {8}}, {"b", {2}}};
  const Tensors right({{{"x", {1}}}}, specs), given({{{"x", {1}}}}, specs);
  const auto& outputs = given.outputs().tensors;
  outputs[0].Set(3, 1);
  outputs[1].Set(0, 1);
  std::vector<Expected::Value> zeros = {{0, 0, {}, 1}, {1, 0, {}, 1}};
  for (int64_t i = 0; i < 8; ++i) zeros.push_back({i, 0});
  ListOracle oracle(zeros);
  EXPECT_EQ(CompareAll(oracle, given, {}).WorstMatchedRatio(outputs), 0.5);
  EXPECT_EQ(CompareOutputs(right.outputs().tensors, given, {}).WorstMatchedRatio(outputs), 0.5);
}

TEST(Comparison, GivenTimeEverySliceIsVisitedOnce) {
  std::mt19937_64 random(1);
  const Tensors tensors({{{"x", {1}}}}, {{{"out", {60}}}});
  for (const int64_t slices : {1, 2, 3, 4, 32, 60}) {
    ListOracle oracle = Zeros(slices);
    for (int64_t bad = 0; bad < slices; ++bad) {
      tensors.outputs().tensors[0].Set(bad, 1);
      const Comparison found =
          CompareSome(oracle, tensors, {}, {.seconds = INFINITY, .edges = bad % 2 == 0}, random);
      EXPECT_EQ(std::pair(found.compared, found.wrong), std::pair(slices, int64_t{1}));
      tensors.outputs().tensors[0].Set(bad, 0);
    }
  }
}

TEST(Comparison, ASuspectIsFoundWhereverItsSliceLies) {
  constexpr int64_t kCount = 200;
  std::mt19937_64 random(1);
  const Tensors tensors({{{"x", {1}}}}, {{{"out", {kCount}}}});
  std::vector<Expected::Value> scattered;
  scattered.reserve(kCount);
  for (int64_t i = 0; i < kCount; ++i) scattered.push_back({i * 77 % kCount, 0});
  ListOracle oracle(scattered);
  for (int64_t bad = 0; bad < kCount; bad += 13) {
    tensors.outputs().tensors[0].Set(bad, 1);
    EXPECT_EQ(CompareSome(oracle, tensors, {}, {.suspect = OutputPlace{0, bad}}, random).wrong, 1);
    tensors.outputs().tensors[0].Set(bad, 0);
  }
}

TEST(Comparison, AReferenceMustCoverItsOutputAndNoMore) {
  const Tensors tensors({{{"x", {1}}}}, {{{"out", {5}}}});
  ListOracle too_few = Zeros(4), right = Zeros(5), too_many = Zeros(6);
  EXPECT_THROW(CompareAll(too_few, tensors, {}), Failure);
  EXPECT_EQ(CompareAll(right, tensors, {}).compared, 5);
  EXPECT_THROW(CompareAll(too_many, tensors, {}), Failure);
}

}  // namespace
}  // namespace kerneldb::engine
