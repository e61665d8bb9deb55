// The CUDA kernels, under emulation, against each operation's float64 reference.
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <random>
#include <set>

#include "base/text.h"
#include "emulated_kernel.h"
#include "engine/measure/comparison.h"
#include "engine/operation/native.h"
#include "engine/operation/operation.h"
#include "tests/cuda/emulator/emulator.h"

namespace kerneldb::emulator {
namespace {

using Values = std::map<std::string, double>;

constexpr Order kOrders[] = {Order::kForward, Order::kBackward, Order::kShuffled};
// Like a consumer GPU, but smaller still: it takes the paths for what does not fit.
constexpr Settings kSmallGpu = {
    .multiprocessors = 2, .shared_bytes_per_block = 99 << 10, .major_capability = 12};

struct Subject {
  // Random shapes take each parameter from its list: 1, primes, and tiles with one more or less.
  std::map<std::string, std::vector<double>> choices;
  // Shapes that reach the paths which random ones rarely do. The first is the published one with
  // its long axes cut short.
  std::vector<Values> special;
  // Makes the first input, or the kernels' own largest buffer, longer than 2^32 elements. The
  // LSTM has none, because each of its blocks would walk over all of it.
  Values huge;
};

const std::map<std::string, Subject>& Subjects() {
  static const std::map<std::string, Subject> kSubjects = {
      {"mean-reduction",
       {{{"batch_size", {1, 2, 3, 5}},
         {"dim1", {1, 7, 64, 65, 131, 257}},
         {"dim2", {1, 2, 8, 31, 36, 129}},
         {"dim", {0, 1, 1, 2, -1, -2}}},
        {{{"batch_size", 2}, {"dim1", 67}},
         {{"batch_size", 9}, {"dim1", 4099}, {"dim2", 3}},
         {{"batch_size", 1}, {"dim1", 3}, {"dim2", 40'001}, {"dim", 2}},
         {{"batch_size", 300}, {"dim1", 3}, {"dim2", 5}, {"dim", 0}}},
        {{"batch_size", 300}}}},
      {"gemm-divide-sum",
       {{{"batch_size", {1, 2, 9}},
         {"input_size", {1, 3, 4, 31, 260, 1025}},
         {"hidden_size", {1, 7, 8, 65, 97}},
         {"scaling_factor", {1.5, -0.375}}},
        {{{"batch_size", 2}, {"hidden_size", 19}}},
        {{"batch_size", 540'000}}}},
      {"lstmcn",
       {{{"batch_size", {1, 2, 10, 11}},
         {"sequence_length", {1, 2, 5}},
         {"input_size", {1, 5, 47, 64}},
         {"hidden_size", {1, 15, 16, 17, 33}},
         {"num_layers", {1, 2, 3}}},
        {{{"sequence_length", 2}, {"num_layers", 2}},
         {{"batch_size", 21}, {"sequence_length", 2}, {"input_size", 1031}, {"hidden_size", 5}}},
        {}}},
      {"causal-attention",
       {{{"batch_size", {1, 2}},
         {"seq_len", {1, 2, 31, 64, 65, 129}},
         {"n_embd", {6, 12, 42, 66}},
         {"n_head", {1, 2, 3, 6}}},
        {{{"batch_size", 1}, {"seq_len", 67}, {"n_embd", 192}, {"n_head", 2}},
         {{"batch_size", 1}, {"seq_len", 66}, {"n_embd", 128}, {"n_head", 1}},
         {{"batch_size", 1}, {"seq_len", 65}, {"n_embd", 131}, {"n_head", 1}},
         {{"batch_size", 1}, {"seq_len", 193}, {"n_embd", 32}, {"n_head", 1}}},
        {{"batch_size", 3700}}}},
      {"mamba2",
       {{{"batch_size", {1, 2}},
         {"seq_length", {1, 15, 16, 32, 33, 67}},
         {"n_heads", {1, 3, 5}},
         {"d_head", {1, 31, 33, 64, 65}},
         {"d_state", {1, 15, 16, 17}},
         {"block_len", {1, 7, 32, 100}}},
        {{{"batch_size", 1}}},
        {{"batch_size", 70'000}}}}};
  return kSubjects;
}

class CudaKernels : public testing::TestWithParam<std::string> {
 protected:
  const Subject& subject() const { return Subjects().at(GetParam()); }

  // The published sizes, but for `changes`.
  engine::Workload With(const Values& changes) const {
    Sizes sizes = engine::PresetSizes(operation_->description(), &Parameter::full);
    for (const auto& [name, value] : changes) sizes.values.at(name) = value;
    return operation_->Instantiate(sizes);
  }

  // With several calls, a kernel meets what its last call left in its buffers.
  void ExpectRight(const std::string& stem, const engine::Workload& workload, Settings settings,
                   int calls = 1) {
    SCOPED_TRACE(stem + " " + engine::FormatSizes(operation_->description(), workload.sizes));
    const engine::Tensors tensors(workload.inputs, workload.outputs);
    Reset(settings);
    EmulatedKernel kernel(*operation_, stem, workload);
    for (int call = 0; call < calls; ++call) {
      workload.oracle->FillInputs(tensors, engine::Draw::kCheck, random_());
      kernel.RunOn(tensors);
      const auto comparison = engine::CompareAll(*workload.oracle, tensors, workload.tolerance);
      EXPECT_EQ(comparison.wrong, 0) << comparison.Explain(tensors.outputs().tensors);
    }
  }

  const std::shared_ptr<const engine::Operation> operation_ = engine::FindOperation(GetParam());
  std::mt19937 random_{1};
};

TEST_P(CudaKernels, PassTheCasesInEveryOrder) {
  const char* data = std::getenv("KERNELDB_TEST_DATA");
  if (data == nullptr || *data == '\0') GTEST_SKIP() << "KERNELDB_TEST_DATA is not set";
  int cases = 0;
  for (const Path& folder :
       std::filesystem::directory_iterator(Path(data) / "cases" / GetParam())) {
    const engine::Workload workload = engine::LoadCase(*operation_, folder);
    for (const Order order : kOrders) {
      ExpectRight("cuda_baseline", workload, {order});
      ExpectRight("cuda_tuned", workload, {order});
    }
    ++cases;
  }
  EXPECT_GE(cases, 3);
}

TEST_P(CudaKernels, AreRightOnRandomShapes) {
  for (int trial = 0; trial < 12; ++trial) {
    Values values;
    for (const auto& [name, list] : subject().choices) values[name] = list[random_() % list.size()];
    Settings settings = trial % 2 == 0 ? Settings() : kSmallGpu;
    settings.order = kOrders[trial % 3];
    ExpectRight("cuda_baseline", With(values), settings);
    ExpectRight("cuda_tuned", With(values), settings, /*calls=*/2);
    if (trial < 4) ExpectRight("starter", With(values), settings);
  }
}

TEST_P(CudaKernels, AreRightOnTheirRarePaths) {
  for (const Values& values : subject().special) {
    ExpectRight("cuda_tuned", With(values), {.order = Order::kShuffled});
    ExpectRight("cuda_tuned", With(values), kSmallGpu);
  }
}

// The emulator refuses a launch beyond the GPU's limits, and faults on an index that overflows or
// strays. One that wraps round unnoticed would leave the end of its tensor untouched.
TEST_P(CudaKernels, StayWithinLimitsAtFullSizeAndBeyond) {
  for (const Values& values : std::set{Values(), subject().huge}) {
    const engine::Workload workload = With(values);
    for (const std::string stem : {"cuda_baseline", "cuda_tuned"}) {
      SCOPED_TRACE(stem + " " + engine::FormatSizes(operation_->description(), workload.sizes));
      Reset({.coverage = Coverage::kCorners});
      EmulatedKernel kernel(*operation_, stem, workload);
      kernel.Run();
      if (stem == "cuda_tuned" && GetParam() == "lstmcn") continue;  // Stopped at its first poll.
      EXPECT_EQ(BytesReached(kernel.input(0)), workload.inputs[0].Bytes());
      EXPECT_EQ(BytesReached(kernel.output(0)), workload.outputs[0].Bytes());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, CudaKernels,
                         testing::Values("mean-reduction", "gemm-divide-sum", "lstmcn",
                                         "causal-attention", "mamba2"),
                         [](const auto& test) { return Identifier(test.param); });

}  // namespace
}  // namespace kerneldb::emulator
