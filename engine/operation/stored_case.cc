// Takes the inputs of a check, and its expected output, from stored .npy files.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"
#include "engine/operation/native.h"
#include "engine/operation/operation.h"
#include "engine/tensor/npy.h"

namespace kerneldb::engine {
namespace {

class CaseOracle : public Oracle {
 public:
  CaseOracle(std::shared_ptr<Oracle> reference, std::vector<NpyArray> inputs,
             std::optional<NpyArray> expected)
      : reference_(std::move(reference)),
        inputs_(std::move(inputs)),
        expected_(std::move(expected)) {}

  void FillInputs(const Tensors& tensors, Draw /*draw*/, uint64_t /*seed*/) override {
    tensors.inputs().EditOn(Side::kHost);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      // Zeros in the gaps of a strided tensor would hide a kernel that scales or clears them.
      std::ranges::fill(tensors.inputs().tensors[i].bytes(), std::byte{0x3c});
      CopyValues(inputs_[i].tensor(), tensors.inputs().tensors[i]);
    }
  }

  void FillConstants(const Tensors& tensors, Draw draw, uint64_t seed) override {
    FillInputs(tensors, draw, seed);
  }

  void Prepare(const Tensors& tensors) override { reference_->Prepare(tensors); }
  int64_t SliceCount() const override { return reference_->SliceCount(); }
  void Release() override { reference_->Release(); }

  // The reference still gives the elements' scales, and any other outputs.
  Expected Slice(const Tensors& tensors, int64_t slice) const override {
    Expected expected = reference_->Slice(tensors, slice);
    for (Expected::Value& each : expected.values) {
      if (!expected_ || each.output != 0) continue;
      const HostTensor& stored = expected_->tensor();
      each.value = stored.Get(each.index);
      each.last_bits = OutgrowsDouble(stored.dtype) ? stored.LastBits(each.index) : -1;
    }
    return expected;
  }

 private:
  std::shared_ptr<Oracle> reference_;
  std::vector<NpyArray> inputs_;
  std::optional<NpyArray> expected_;
};

std::map<std::string, std::vector<double>> ReadCaseSizes(const Path& file) {
  Json document = ParseJson(ReadTextFile(file), file.string());
  if (!document.is_object() || !document["set"].is_object()) {
    throw Error(R"({}: it must be JSON of the form {{"set": {{"NAME": NUMBER, ...}}}})",
                file.string());
  }
  std::map<std::string, std::vector<double>> values;
  for (const auto& [name, value] : document["set"].items()) {
    if (!value.is_number()) throw Error("{}: set.{} must be a number", file.string(), name);
    values[name] = {value.get<double>()};
  }
  return values;
}

Workload InstantiateCase(const Operation& operation, const Path& file) {
  try {
    return operation.Instantiate(
        SweepSizes(operation.description(), &Parameter::full, ReadCaseSizes(file))[0]);
  } catch (const UsageError& error) {
    throw Error("{}: {}", file.string(), error.what());
  }
}

NpyArray ReadTensor(const Path& file, const TensorSpec& spec) {
  NpyArray array = ReadNpy(file);
  const HostTensor& stored = array.tensor();
  if (stored.shape != spec.shape) {
    throw Error("{}: its shape is {}, but the sizes in case.json make {} {}", file.string(),
                FormatShape(stored.shape), spec.name, FormatShape(spec.shape));
  }
  for (int64_t i = 0; IsInteger(spec.dtype) && i < stored.Elements(); ++i) {
    if (CanHold(spec.dtype, stored.Get(i))) continue;
    throw Error("{}: {} is {}, which {} cannot hold", file.string(), spec.Locate(i), stored.Get(i),
                DTypeName(spec.dtype));
  }
  return array;
}

}  // namespace

Operations OperationsFitting(const Path& folder) {
  const auto sizes = ReadCaseSizes(folder / "case.json");
  auto operations = BuiltInOperations();
  std::erase_if(operations, [&](const auto& operation) {
    return !std::ranges::all_of(
        sizes, [&](const auto& size) { return HasParameter(*operation, size.first); });
  });
  return operations;
}

Workload LoadCase(const Operation& operation, const Path& folder) {
  Workload workload = InstantiateCase(operation, folder / "case.json");
  if (workload.HasConstants() && !workload.arguments.empty()) {
    throw UsageError("--case gives the weights their values; leave out --constant-weights");
  }
  std::vector<NpyArray> inputs;
  inputs.reserve(workload.inputs.size());
  for (const TensorSpec& spec : workload.inputs) {
    inputs.push_back(ReadTensor(folder / (spec.name + ".npy"), spec));
  }
  std::optional<NpyArray> expected;
  if (const Path file = folder / "expected.npy"; exists(file)) {
    expected = ReadTensor(file, workload.outputs.front());
  }
  workload.is_stored_case = true;
  // Rounding is measured by changing the inputs, which stored outputs would not follow. So the
  // record's tolerance applies, and tiny outputs, for which it has no absolute term, get their rms.
  if (std::exchange(workload.measures_rounding, false)) {
    Tolerance& tolerance = workload.tolerance;
    if (tolerance.absolute == 0) tolerance.of_rms = 10 * tolerance.relative;
    if (workload.has_own_types) tolerance.comparator = kMeasuredRounding;  // For narrow outputs.
  }
  workload.oracle =
      std::make_shared<CaseOracle>(workload.oracle, std::move(inputs), std::move(expected));
  return workload;
}

}  // namespace kerneldb::engine
