// Runs an fp32 problem in fp16 or bf16, against its reference on the rounded inputs.

#include <algorithm>

#include "base/machine.h"
#include "engine/operation/native.h"

namespace kerneldb::engine {
namespace {

void ConvertValues(const TensorBlock& from, const TensorBlock& to) {
  ParallelFor(to.tensors.size(), [&](int64_t i) {
    // A double cannot carry all the bits of an int64.
    if (from.tensors[i].dtype == to.tensors[i].dtype) {
      std::ranges::copy(from.tensors[i].bytes(), to.tensors[i].data);
      return;
    }
    for (int64_t j = 0, count = to.tensors[i].Elements(); j < count; ++j) {
      to.tensors[i].Set(j, from.tensors[i].Get(j));
    }
  });
}

// The reference reads fp32, so it has tensors of its own, which take the values of the kernel's.
class RoundingOracle : public Oracle {
 public:
  explicit RoundingOracle(Workload wide) : wide_(std::move(wide)) {}

  void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) override {
    wide_.oracle->FillInputs(tensors, draw, seed);
  }

  std::vector<std::optional<Domain>> Domains(const Tensors& tensors) override {
    return wide_.oracle->Domains(tensors);
  }

  void Prepare(const Tensors& tensors) override {
    Oracle::Prepare(tensors);
    ConvertValues(tensors.inputs(), Own().inputs());
  }

  int64_t SliceCount() const override { return wide_.oracle->SliceCount(); }
  Expected Slice(const Tensors& /*tensors*/, int64_t slice) const override {
    return wide_.oracle->Slice(*own_, slice);
  }

  void Release() override { own_.reset(); }

 private:
  const Tensors& Own() { return own_ ? *own_ : own_.emplace(wide_.inputs, wide_.outputs); }

  Workload wide_;
  std::optional<Tensors> own_;
};

class ReducedOperation : public Operation {
 public:
  ReducedOperation(std::shared_ptr<const Operation> wide, const Precision& precision)
      : wide_(std::move(wide)), precision_(precision) {}

  const Description& description() const override { return wide_->description(); }
  Record MakeRecord() const override { return wide_->MakeRecord(); }
  std::vector<SourceFile> Sources() const override { return wide_->Sources(); }
  std::optional<Path> BuiltInFolder() const override { return wide_->BuiltInFolder(); }

  Workload Instantiate(const Sizes& sizes) const override {
    Workload workload = wide_->Instantiate(sizes);
    if (precision_.dtype != DType::kFp32) {
      workload.oracle = std::make_shared<RoundingOracle>(workload);
    }
    for (auto* side : {&workload.inputs, &workload.outputs}) {
      for (TensorSpec& tensor : *side) {
        if (tensor.dtype == DType::kFp32) tensor.dtype = precision_.dtype;
      }
    }
    Tolerance& allowed = workload.tolerance;
    for (double* term : {&allowed.absolute, &allowed.relative, &allowed.of_rms}) {
      if (*term > 0) *term = std::max(*term, precision_.UsualTolerance());
    }
    workload.plain_tolerance = precision_.UsualTolerance();
    workload.cost.bytes *= DTypeBytes(precision_.dtype) / 4.0;
    workload.tf32 = precision_.tf32;
    return workload;
  }

 private:
  std::shared_ptr<const Operation> wide_;
  Precision precision_;
};

}  // namespace

std::shared_ptr<const Operation> WithPrecision(std::shared_ptr<const Operation> operation,
                                               const Precision& precision) {
  if (!precision.IsReduced()) return operation;
  return std::make_shared<ReducedOperation>(std::move(operation), precision);
}

}  // namespace kerneldb::engine
