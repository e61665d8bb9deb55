// The CPU kernels against each operation's float64 reference, at every vector width.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <random>
#include <set>

#include "base/text.h"
#include "engine/measure/comparison.h"
#include "engine/operation/native.h"
#include "engine/operation/operation.h"
#include "kernels/cpu/vector_width.h"
#include "loaded_kernel.h"
#include "tests/test_data.h"

namespace kerneldb {
namespace {

using Changes = std::map<std::string, double>;

constexpr int kThreadCounts[] = {1, 2, 5};

struct Shapes {
  std::string operation;
  // Sizes of 1, primes, and whole tiles with one more or less.
  std::map<std::string, std::vector<double>> choices;
  // Changes to the small case that reach paths which random shapes rarely do.
  std::vector<Changes> rare;
};

void PrintTo(const Shapes& shapes, std::ostream* stream) { *stream << shapes.operation; }

const Shapes kShapes[] = {
    {"mean-reduction",
     {{"batch_size", {1, 2, 3, 17}},
      {"dim1", {1, 7, 8, 9, 128, 131}},
      {"dim2", {1, 2, 15, 16, 17, 63, 64, 97}},
      {"dim", {0, 1, 1, 2, -1, -3}}},
     {{{"batch_size", 1}, {"dim1", 9}, {"dim2", 16'411}},  // Several strips,
      {{"batch_size", 1}, {"dim1", 131}, {"dim2", 8209}},  // with slabs too.
      {{"batch_size", 2}, {"dim1", 70'001}, {"dim2", 3}},  // Folded rows, in slabs.
      {{"batch_size", 1}, {"dim1", 2063}, {"dim2", 63}},   // The widest that is folded.
      {{"batch_size", 5}, {"dim1", 283}, {"dim2", 531}},   // Rows off a boundary.
      {{"batch_size", 2}, {"dim1", 1}, {"dim2", 200'003}, {"dim", 2}},
      {{"batch_size", 3}, {"dim1", 3}, {"dim2", 4099}, {"dim", 2}},  // Several fp32 runs a row,
      {{"batch_size", 3}, {"dim1", 2111}, {"dim2", 64}}}},           // and a column.
    {"gemm-divide-sum",
     {{"batch_size", {1, 2, 8, 9, 37}},
      {"input_size", {1, 3, 16, 17, 64, 131}},
      {"hidden_size", {1, 7, 8, 9, 129, 257}},
      {"scaling_factor", {1.5, -0.375}}},
     {{{"input_size", 8209}, {"hidden_size", 19}}, {{"batch_size", 1031}, {"hidden_size", 1031}}}},
    {"lstmcn",
     {{"batch_size", {1, 2, 7, 10, 11}},
      {"sequence_length", {1, 2, 5, 13}},
      {"input_size", {1, 5, 16, 47}},
      {"hidden_size", {1, 7, 15, 16, 17, 33}},
      {"num_layers", {1, 2, 3}}},
     {// Slices of two sizes, and enough chunks to reuse their buffers.
      {{"batch_size", 79}, {"sequence_length", 23}, {"input_size", 3}, {"hidden_size", 5}},
      {{"batch_size", 2}, {"sequence_length", 2}, {"input_size", 4201}, {"hidden_size", 17}},
      {{"batch_size", 1}, {"sequence_length", 521}, {"hidden_size", 3}, {"num_layers", 7}}}},
    {"causal-attention",
     {{"batch_size", {1, 2, 3}},
      {"seq_len", {1, 2, 15, 16, 17, 32, 33, 67}},
      {"n_embd", {6, 12, 42, 66}},
      {"n_head", {1, 2, 3, 6}}},
     {{{"batch_size", 1}, {"seq_len", 521}, {"n_embd", 7}, {"n_head", 1}},   // Blocks of keys.
      {{"batch_size", 23}, {"seq_len", 67}, {"n_embd", 4}, {"n_head", 2}},   // Several rounds.
      {{"batch_size", 1}, {"seq_len", 2}, {"n_embd", 1030}, {"n_head", 2}},  // Blocks of weights.
      {{"batch_size", 1}, {"seq_len", 1}, {"n_embd", 1}, {"n_head", 1}}}},
    {"mamba2",
     {{"batch_size", {1, 2, 5}},
      {"seq_length", {1, 2, 31, 32, 33, 64, 67, 131}},
      {"n_heads", {1, 2, 3, 9}},
      {"d_head", {1, 7, 16, 17, 33}},
      {"d_state", {1, 5, 8, 16, 17, 32}},
      {"block_len", {1, 16, 23}}},
     {{{"batch_size", 9}, {"seq_length", 64}, {"n_heads", 8}, {"d_head", 64}, {"d_state", 16}},
      {{"batch_size", 1}, {"seq_length", 4099}, {"d_head", 3}, {"d_state", 2}},
      {{"batch_size", 701}, {"seq_length", 3}, {"d_head", 2}, {"d_state", 3}}}}};

// The instruction sets that are both compiled and available, the widest first.
const std::vector<int64_t> kTargets = hwy::SupportedAndGeneratedTargets();

using HeapBlock = std::unique_ptr<void, decltype(&std::free)>;

// Points `views` at fresh copies of the tensors.
std::vector<HeapBlock> CopyToHeap(const engine::TensorBlock& from,
                                  std::span<KerneldbTensor> views) {
  std::vector<HeapBlock> blocks;
  for (size_t i = 0; i < views.size(); ++i) {
    const engine::HostTensor& tensor = from.tensors[i];
    void*& data = views[i].tensor.data;
    if (posix_memalign(&data, 256, tensor.Bytes()) != 0) throw std::bad_alloc();
    blocks.emplace_back(std::memcpy(data, tensor.data, tensor.Bytes()), &std::free);
  }
  return blocks;
}

// Each tensor is a heap block of its own, so that AddressSanitizer knows its bounds to the byte.
void RunOnHeap(LoadedKernel& kernel, const engine::Tensors& tensors) {
  tensors.PoisonOutputs();
  const std::vector<HeapBlock> inputs = CopyToHeap(tensors.inputs(), kernel.inputs());
  const std::vector<HeapBlock> outputs = CopyToHeap(tensors.outputs(), kernel.outputs());
  kernel.Run();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const engine::HostTensor& tensor = tensors.outputs().tensors[i];
    std::memcpy(tensor.data, outputs[i].get(), tensor.Bytes());
  }
}

// Makes one operation's kernels meet workloads.
class Tester {
 public:
  explicit Tester(const std::string& operation) : operation_(engine::FindOperation(operation)) {}
  ~Tester() { hwy::SetSupportedTargetsForTest(0); }

  const engine::Operation& operation() const { return *operation_; }

  engine::Workload SmallCaseWith(const Changes& changes) const {
    Sizes sizes = engine::PresetSizes(operation_->description(), &Parameter::check);
    for (const auto& [name, value] : changes) sizes.values.at(name) = value;
    return operation_->Instantiate(sizes);
  }

  // `variant` is "sanitized", "wide", or empty for the library that is shipped. A second call
  // meets what the first left in the kernel's buffers.
  void ExpectRight(const engine::Workload& workload, const std::string& variant,
                   const std::string& stem, int threads, int64_t target = kTargets[0],
                   int calls = 1) {
    SCOPED_TRACE(testing::Message()
                 << variant << ' ' << stem << ", " << hwy::TargetName(target) << ", " << threads
                 << " threads, " << engine::FormatSizes(operation_->description(), workload.sizes));
    Path folder = *operation_->BuiltInFolder();
    if (!variant.empty()) {
      folder = Path(KERNELDB_KERNEL_VARIANTS) / variant / folder.filename();
    }
    hwy::SetSupportedTargetsForTest(target);

    LoadedKernel kernel(folder / (stem + ".so"), workload, {.threads = threads});
    const engine::Tensors tensors(workload.inputs, workload.outputs);
    for (int call = 0; call < calls; ++call) {
      workload.oracle->FillInputs(tensors, engine::Draw::kCheck, ++seed_);
      RunOnHeap(kernel, tensors);
      const auto result = engine::CompareAll(*workload.oracle, tensors, workload.tolerance);
      EXPECT_EQ(result.wrong, 0) << result.Explain(tensors.outputs().tensors);
    }
  }

 private:
  std::shared_ptr<const engine::Operation> operation_;
  uint64_t seed_ = 0;
};

TEST(CpuTargets, EachHasAWidthOfItsOwn) {
  std::set<int64_t> widths;
  for (const int64_t target : kTargets) {
    hwy::SetSupportedTargetsForTest(target);
    widths.insert(cpu::Lanes());
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_EQ(widths.size(), kTargets.size());
  EXPECT_TRUE(widths.contains(4)) << "Neither SSE4 nor NEON is tested.";
}

class CpuKernels : public testing::TestWithParam<Shapes> {};

TEST_P(CpuKernels, AreRightOnRandomShapes) {
  Tester tester(GetParam().operation);
  std::mt19937 random(1);
  for (size_t turn = 0; turn < 24; ++turn) {
    Changes changes;
    for (const auto& [name, list] : GetParam().choices) {
      changes[name] = list[random() % list.size()];
    }
    const engine::Workload workload = tester.SmallCaseWith(changes);
    const int threads = kThreadCounts[random() % 3];
    const int64_t target = kTargets[turn % kTargets.size()];
    tester.ExpectRight(workload, "", "cpu_tuned", threads, target, /*calls=*/2);
    tester.ExpectRight(workload, "sanitized", "cpu_tuned", threads, target);
    tester.ExpectRight(workload, "sanitized", "cpu_baseline", threads);
    tester.ExpectRight(workload, "wide", "cpu_tuned", threads);
  }
}

TEST_P(CpuKernels, AreRightOnTheirRarePaths) {
  Tester tester(GetParam().operation);
  for (const Changes& changes : GetParam().rare) {
    const engine::Workload workload = tester.SmallCaseWith(changes);
    for (const int64_t target : kTargets) {
      tester.ExpectRight(workload, "", "cpu_tuned", 2, target, 2);
    }
    tester.ExpectRight(workload, "", "cpu_baseline", 2);
    tester.ExpectRight(workload, "sanitized", "cpu_tuned", 5);
    tester.ExpectRight(workload, "wide", "cpu_tuned", 1);
  }
}

INSTANTIATE_TEST_SUITE_P(, CpuKernels, testing::ValuesIn(kShapes),
                         [](const auto& test) { return Identifier(test.param.operation); });

using CpuCases = TestWithData;

TEST_F(CpuCases, PassAtEveryWidth) {
  for (const Shapes& shapes : kShapes) {
    Tester tester(shapes.operation);
    for (int i = 0; i < 3; ++i) {
      const Path folder = data() / "cases" / shapes.operation / std::to_string(i);
      const engine::Workload workload = engine::LoadCase(tester.operation(), folder);
      tester.ExpectRight(workload, "wide", "cpu_tuned", kThreadCounts[i]);
      for (const int64_t target : kTargets) {
        tester.ExpectRight(workload, "", "cpu_tuned", kThreadCounts[i], target);
      }
    }
  }
}

}  // namespace
}  // namespace kerneldb

// Threads that spin while they wait would make these tests crawl on a busy machine. OpenMP reads
// its settings when its library is loaded, which only the first kernel brings about.
[[maybe_unused]] const int kPassiveWaiting = setenv("OMP_WAIT_POLICY", "passive", 0);

// The leak checker needs ptrace, and crashes on the thread-local storage of loaded libraries.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }
