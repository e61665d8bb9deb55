#include "engine/operation/native_oracle.h"

#include <algorithm>

#include "engine/operation/crash_note.h"
#include "engine/tensor/generator.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

// Nearly all of a normal distribution lies within four deviations.
std::pair<double, double> RangeOf(const Distribution& values) {
  const bool is_normal = values.kind == Distribution::kNormal;
  return std::minmax({values.location - (is_normal ? 4 : 0) * values.scale,
                      values.location + (is_normal ? 4 : 1) * values.scale});
}

std::optional<Domain> DomainOf(const InputSpec& input, bool with_check_values) {
  if (!IsWideFloat(DTypeOf(input.element)) || input.fill || input.constant ||
      input.timed.shift != 0) {
    return std::nullopt;
  }
  const auto [low, high] = RangeOf(input.timed);
  if (low == high) return std::nullopt;
  const auto [least, most] = RangeOf(with_check_values ? input.check : input.timed);
  return Domain{std::min(low, least), std::max(high, most), std::clamp(0.0, low, high)};
}

// The default distributions are for floats, and would leave most bits of an integer alone. Those of
// 32 and 64 signed bits keep them, since they are more often indices than values.
std::vector<InputSpec> WithIntegersSpread(std::vector<InputSpec> inputs) {
  const auto is_same = [](const Distribution& a, const Distribution& b) {
    return std::tie(a.kind, a.location, a.scale, a.shift) ==
           std::tie(b.kind, b.location, b.scale, b.shift);
  };
  for (InputSpec& input : inputs) {
    const DType dtype = DTypeOf(input.element);
    if (!IsInteger(dtype) || dtype == DType::kInt32 || dtype == DType::kInt64) continue;
    const auto [lowest, highest] = RangeOfInteger(dtype);
    if (is_same(input.timed, InputSpec().timed)) input.timed = Uniform(lowest, highest + 1);
    if (is_same(input.check, InputSpec().check)) input.check = input.timed;
  }
  return inputs;
}

// Returns a dense tensor of the type that the problem declares, whose values are in `bytes`.
HostTensor AsDeclared(const InputSpec& input, std::vector<std::byte>& bytes) {
  HostTensor tensor{{input.name, input.shape, DTypeOf(input.element)}};
  bytes.resize(tensor.Bytes());
  tensor.data = bytes.data();
  return tensor;
}

bool IsAsDeclared(const HostTensor& tensor, const InputSpec& input) {
  return tensor.strides.empty() && tensor.dtype == DTypeOf(input.element);
}

class NativeOracle : public Oracle {
 public:
  NativeOracle(const Problem& problem, const Sizes& sizes, Path origin)
      : problem_(problem),
        sizes_(sizes),
        origin_(std::move(origin)),
        inputs_(WithIntegersSpread(problem.InputSpecs(sizes))),
        slice_count_(problem.SliceCount(sizes)),
        takes_check_values_(problem.Describe().probe_real_size),
        drawn_(inputs_.size()),
        converted_(inputs_.size()) {}

  void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) override {
    Fill(tensors.inputs(), /*constants=*/false, draw, seed);
  }

  void FillConstants(const Tensors& tensors, Draw draw, uint64_t seed) override {
    Fill(tensors.inputs(), /*constants=*/true, draw, seed);
  }

  std::vector<std::optional<Domain>> Domains(const Tensors& /*tensors*/) override {
    std::vector<std::optional<Domain>> domains;
    domains.reserve(inputs_.size());
    for (const InputSpec& input : inputs_) domains.push_back(DomainOf(input, takes_check_values_));
    return domains;
  }

  // Under `--dtype` the reference so sees the inputs as they were rounded, and only the kernel's
  // own arithmetic counts against it.
  void Prepare(const Tensors& tensors) override {
    Oracle::Prepare(tensors);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const HostTensor& given = tensors.inputs().tensors[i];
      if (!IsAsDeclared(given, inputs_[i])) {
        CopyValues(given, AsDeclared(inputs_[i], converted_[i]));
      }
    }
  }

  int64_t SliceCount() const override { return slice_count_; }

  Expected Slice(const Tensors& tensors, int64_t slice) const override {
    Inputs inputs;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const HostTensor& given = tensors.inputs().tensors[i];
      inputs.tensors[given.name] = {
          IsAsDeclared(given, inputs_[i]) ? given.data : converted_[i].data(), inputs_[i].element};
    }
    Expected expected;
    RunOwnCode("the reference", [&] { problem_.Reference(sizes_, inputs, slice, expected); });
    return expected;
  }

  void Release() override {
    for (auto* buffers : {&drawn_, &converted_}) {
      for (std::vector<std::byte>& bytes : *buffers) bytes = std::vector<std::byte>();
    }
  }

 private:
  void RunOwnCode(const std::string& what, const auto& code) const {
    try {
      const CrashNote note(origin_);
      code();
    } catch (const std::exception& error) {
      throw Failure{Status::kInvalidReference, what + " failed: " + error.what()};
    }
  }

  // Most inputs are drawn where they lie, gaps and all. The rest are made here and copied there.
  void Fill(const TensorBlock& block, bool constants, Draw draw, uint64_t seed) {
    if (std::ranges::any_of(inputs_, &InputSpec::constant)) block.BringTo(Side::kDevice);
    TensorMemory& memory = block.Overwrite();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const InputSpec& input = inputs_[i];
      if (input.constant != constants) continue;
      const HostTensor& tensor = block.tensors[i];
      const Distribution& values = draw == Draw::kCheck ? input.check : input.timed;
      const bool is_drawable = IsWideFloat(tensor.dtype) || tensor.dtype == DType::kInt32 ||
                               tensor.dtype == DType::kInt64;
      if (is_drawable && !input.fill && (tensor.strides.empty() || values.shift == 0)) {
        memory.Draw(tensor.Storage(), values, seed + i);
        continue;
      }
      const HostTensor drawn = AsDeclared(input, drawn_[i]);
      FillRandomly(drawn, values, seed + i);
      if (input.fill) LetProblemFill(i, drawn, draw, seed + i);
      std::vector<std::byte> arranged;
      if (!IsAsDeclared(tensor, input)) {
        arranged.resize(tensor.Bytes(), std::byte{0xff});
        CopyValues(drawn, {tensor, arranged.data()});
      }
      memory.Write(tensor.offset, arranged.empty() ? drawn_[i] : arranged);
    }
  }

  void LetProblemFill(size_t position, const HostTensor& drawn, Draw draw, uint64_t seed) const {
    const InputSpec& input = inputs_[position];
    Filling filling{drawn.data, input.element, drawn.Elements(), draw == Draw::kCheck,
                    std::mt19937_64(seed)};
    for (size_t i = 0; i < position; ++i) {
      if (!inputs_[i].fill || (input.constant && !inputs_[i].constant)) continue;
      filling.earlier.tensors[inputs_[i].name] = {drawn_[i].data(), inputs_[i].element};
    }
    RunOwnCode("filling " + input.name, [&] { input.fill(filling); });
  }

  const CrashHandlers handlers_;
  const Problem& problem_;
  Sizes sizes_;
  Path origin_;
  std::vector<InputSpec> inputs_;
  int64_t slice_count_;
  bool takes_check_values_;
  // For each input that needs them, its values as they were drawn and as the reference reads them.
  std::vector<std::vector<std::byte>> drawn_, converted_;
};

}  // namespace

std::shared_ptr<Oracle> MakeNativeOracle(const Problem& problem, const Sizes& sizes,
                                         const Path& origin) {
  return std::make_shared<NativeOracle>(problem, sizes, origin);
}

}  // namespace kerneldb::engine
