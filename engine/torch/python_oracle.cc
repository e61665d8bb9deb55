#include "engine/torch/python_oracle.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "engine/failure.h"

namespace kerneldb::engine {
namespace {

constexpr int64_t kSliceElements = 4096;

int64_t SlicesOf(const TensorSpec& output) {
  return (output.Elements() + kSliceElements - 1) / kSliceElements;
}

class PythonOracle : public Oracle {
 public:
  PythonOracle(std::shared_ptr<const PythonProblem> problem, const Workload& workload,
               std::vector<double> floors)
      : problem_(std::move(problem)), sizes_(workload.sizes), floors_(std::move(floors)) {
    for (const TensorSpec& output : workload.outputs) slice_count_ += SlicesOf(output);
  }

  void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) override {
    try {
      Fill(tensors.inputs(), draw == Draw::kCheck, seed);
    } catch (const Failure&) {
      if (draw != Draw::kCheck) throw;
      // On a GPU, an input outside the Model's domain can be fatal to the process.
      Fill(tensors.inputs(), false, seed);
    }
  }

  void Prepare(const Tensors& tensors) override {
    Json request = problem_->Request("expect", sizes_), reply;
    request["signed"] = signed_;
    request["inputs"] = DescribeBlock(tensors.inputs());
    expected_ = problem_->reference->AskInto(tensors.outputs(), request, reply);
    rms_ = reply["rms"].get<std::vector<double>>();
  }

  int64_t SliceCount() const override { return slice_count_; }

  // Terms of both signs cancel, which leaves an error in proportion to the typical output.
  Expected Slice(const Tensors& tensors, int64_t slice) const override {
    const std::vector<HostTensor>& outputs = tensors.outputs().tensors;
    int output = 0;
    for (; slice >= SlicesOf(outputs[output]); ++output) slice -= SlicesOf(outputs[output]);
    HostTensor values = outputs[output];
    values.data = const_cast<std::byte*>(expected_) + values.offset;

    Expected expected;
    const int64_t end = std::min(values.Elements(), (slice + 1) * kSliceElements);
    for (int64_t i = slice * kSliceElements; i < end; ++i) {
      const double value = values.Get(i);
      const double magnitude = std::isfinite(value) ? std::abs(value) : 0;
      expected.Set(i, value, magnitude + floors_[output] + rms_[output], output);
    }
    return expected;
  }

 private:
  // The inputs are sealed against every other process, so they come by way of scratch memory.
  void Fill(const TensorBlock& inputs, bool with_signs, uint64_t seed) {
    Json request = problem_->Request("fill", sizes_), reply;
    request["signed"] = with_signs;
    request["seed"] = seed >> 2;
    const std::byte* drawn = problem_->reference->AskInto(inputs, request, reply);
    signed_ = reply["signed"];
    for (const HostTensor& input : inputs.tensors) {
      inputs.arena.ForPieces(input.bytes(), [&](std::span<std::byte> piece) {
        std::copy_n(drawn + input.offset + (piece.data() - input.data), piece.size(), piece.data());
      });
    }
  }

  std::shared_ptr<const PythonProblem> problem_;
  Sizes sizes_;
  std::vector<double> floors_;
  int64_t slice_count_ = 0;
  bool signed_ = false;
  const std::byte* expected_ = nullptr;
  std::vector<double> rms_;  // Zeros, unless the inputs are signed.
};

}  // namespace

Json PythonProblem::Request(const char* verb, const Sizes& sizes) const {
  RequireUnchanged(path, content);
  return {{"do", verb}, {"problem", absolute(path).string()}, {"parameters", sizes.values}};
}

std::shared_ptr<Oracle> MakePythonOracle(std::shared_ptr<const PythonProblem> problem,
                                         const Workload& workload, std::vector<double> floors) {
  return std::make_shared<PythonOracle>(std::move(problem), workload, std::move(floors));
}

}  // namespace kerneldb::engine
