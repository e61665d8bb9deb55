#include "engine/operation/native.h"

#include <dlfcn.h>
#include <kerneldb/kernel.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "db/kernelbench/catalog.h"
#include "engine/build/cache.h"
#include "engine/operation/crash_note.h"
#include "engine/operation/first_version.h"
#include "engine/operation/native_oracle.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

// Records spell names in lower case, so they must differ in more than that.
void RequireDistinctName(const std::string& name, std::set<std::string>& taken) {
  if (name.empty() || !taken.insert(Identifier(name)).second) {
    throw std::invalid_argument(fmt::format("the name '{}' is empty or used twice", name));
  }
}

template <class Spec>
TensorSpec ValidTensor(const Spec& spec, DType of_floats) {
  const auto require = [&](const std::string& fault) {
    if (fault.empty()) return;
    throw std::invalid_argument(fmt::format(
        "{} has shape {}{}, but {}", spec.name, FormatShape(spec.shape),
        spec.strides.empty() ? "" : " and strides " + FormatShape(spec.strides), fault));
  };
  if (spec.shape.empty() || spec.shape.size() > KERNELDB_MAX_RANK ||
      std::ranges::min(spec.shape) < 1) {
    require(fmt::format("needs 1 to {} sizes, each at least 1", KERNELDB_MAX_RANK));
  }
  TensorSpec tensor{spec.name, spec.shape,
                    spec.element == Element::kFloat ? of_floats : DTypeOf(spec.element)};
  if (!spec.strides.empty() && spec.strides != DenseStrides(spec.shape)) {
    require(FaultInStrides(spec.shape, tensor.strides = spec.strides));
  }
  if (IsPacked(tensor.dtype) && (spec.shape.back() % 2 != 0 || !tensor.strides.empty())) {
    require("a tensor of 4-bit values must be dense, and its last size even");
  }
  return tensor;
}

void PairInPlace(TensorSpec& output, std::vector<TensorSpec>& inputs) {
  const auto input = std::ranges::find(inputs, output.name, &TensorSpec::name);
  if (input == inputs.end() || input->is_constant || input->is_in_place ||
      std::tie(input->shape, input->dtype, input->strides) !=
          std::tie(output.shape, output.dtype, output.strides)) {
    throw std::invalid_argument(output.name +
                                " is updated in place, so it needs one input of that name, shape, "
                                "type and strides, which is not constant");
  }
  input->is_in_place = output.is_in_place = true;
}

// The reference's values are not rounded, so a narrow output may be off by half of its last place.
// If the inputs are narrow too, so may be the steps between, as under --dtype.
Tolerance OwnRounding(const Workload& workload, const TensorSpec& output) {
  Tolerance own = {0, 0, 0, ""};
  if (output.dtype == DType::kFp32 && HasType(workload.outputs, DType::kFp64)) {
    own = {0, 1e-4, 1e-4};
  }
  if (IsInteger(output.dtype) || DTypeBits(output.dtype) >= 32) return own;
  static const std::map<DType, std::pair<double, double>> kHalvesOfSmallestAndOfLastPlace = {
      {DType::kFp16, {0x1p-25, 0x1p-11}},
      {DType::kBf16, {0, 0x1p-8}},
      {DType::kFp8E4M3, {0x1p-10, 0x1p-4}},
      {DType::kFp8E5M2, {0x1p-17, 0x1p-3}},
      {DType::kFp4, {0.25, 0.2}}};
  std::tie(own.absolute, own.relative) = kHalvesOfSmallestAndOfLastPlace.at(output.dtype);
  if (HasType(workload.inputs, DType::kBf16)) {
    own.of_rms = kBf16Allowance;
  } else if (HasType(workload.inputs, DType::kFp16)) {
    own.of_rms = kFp16Allowance;
  } else if (HasType(workload.outputs, DType::kFp64)) {
    own.of_rms = 1e-4;
  }
  own.relative += own.of_rms;
  return own;
}

void SetTensors(const Problem& problem, DType of_floats, Workload& workload) {
  std::set<std::string> names;
  const auto add = [&](const auto& spec, std::vector<TensorSpec>& side) -> TensorSpec& {
    workload.has_own_types |= spec.element != Element::kFloat && !IsInteger(DTypeOf(spec.element));
    return side.emplace_back(ValidTensor(spec, of_floats));
  };
  for (const InputSpec& spec : problem.InputSpecs(workload.sizes)) {
    RequireDistinctName(spec.name, names);
    add(spec, workload.inputs).is_constant = spec.constant;
  }
  for (const OutputSpec& spec : problem.OutputSpecs(workload.sizes)) {
    TensorSpec& output = add(spec, workload.outputs);
    spec.in_place ? PairInPlace(output, workload.inputs) : RequireDistinctName(spec.name, names);
  }
  if (workload.inputs.empty() || workload.outputs.empty()) {
    throw std::invalid_argument("it needs at least one input and one output");
  }
  if (std::ranges::all_of(workload.inputs, &TensorSpec::is_constant)) {
    throw std::invalid_argument("all its inputs are constant, so set-up could do all of the work");
  }
  if (!workload.has_own_types) return;
  for (TensorSpec& output : workload.outputs) output.own_rounding = OwnRounding(workload, output);
}

// A dimension is named after the size that it equals in every preset.
std::variant<int64_t, std::string> DimensionOf(const Description& description,
                                               std::span<const Workload> presets,
                                               std::vector<TensorSpec> Workload::* side,
                                               size_t tensor, size_t axis) {
  for (const Parameter& parameter : description.parameters) {
    const auto agrees = [&](const Workload& preset) {
      const std::vector<TensorSpec>& tensors = preset.*side;
      return tensor >= tensors.size() || axis >= tensors[tensor].shape.size() ||
             tensors[tensor].shape[axis] == preset.sizes[parameter.name];
    };
    if (parameter.kind == Parameter::kSize && std::ranges::all_of(presets, agrees)) {
      return Identifier(parameter.name);
    }
  }
  return (presets[0].*side)[tensor].shape[axis];
}

// A problem gives only the shapes at given sizes, so their symbolic form is inferred from its
// presets.
OperationSpec SignatureOf(const Operation& operation) {
  const Description& about = operation.description();
  std::vector<Workload> presets;
  for (const Preset preset : {&Parameter::full, &Parameter::small, &Parameter::check}) {
    presets.push_back(operation.Instantiate(PresetSizes(about, preset)));
  }
  const auto arguments = [&](std::vector<TensorSpec> Workload::* side) {
    std::vector<OperationSpec::Argument> list;
    for (const TensorSpec& tensor : presets[0].*side) {
      OperationSpec::Argument argument{
          Identifier(tensor.name), {}, std::string(DTypeName(tensor.dtype))};
      for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
        argument.shape.push_back(DimensionOf(about, presets, side, list.size(), axis));
      }
      list.push_back(std::move(argument));
    }
    return list;
  };
  OperationSpec spec{.family = Identifier(about.family).substr(0, 100),
                     .inputs = arguments(&Workload::inputs),
                     .outputs = arguments(&Workload::outputs)};
  std::ranges::replace(spec.family, '_', '-');
  if (presets[0].UpdatesInPlace()) spec.mutation = "in_place";
  for (const Parameter& parameter : about.parameters) {
    if (parameter.kind == Parameter::kSize) spec.axes[Identifier(parameter.name)] = {};
  }
  return spec;
}

// `origin` is the file to name in errors. Without `sources`, the operation is built in.
class NativeOperation : public Operation {
 public:
  NativeOperation(const Problem& problem, Path origin, std::vector<SourceFile> sources,
                  const Precision& precision = {})
      : problem_(problem),
        origin_(std::move(origin)),
        sources_(std::move(sources)),
        precision_(precision) {
    AsProblemsFault([&] {
      description_ = problem.Describe();
      std::set<std::string> names;
      for (const Parameter& each : description_.parameters) RequireDistinctName(each.name, names);
    });
    if (description_.name.empty()) {
      description_.name = sources_.empty() ? origin_.parent_path().filename() : origin_.stem();
    }
  }

  std::shared_ptr<const Operation> In(const Precision& precision) const {
    return std::make_shared<NativeOperation>(problem_, origin_, sources_, precision);
  }

  const Description& description() const override { return description_; }

  Workload Instantiate(const Sizes& sizes) const override {
    Workload workload{.sizes = sizes};
    std::string objection;
    AsProblemsFault([&] {
      objection = problem_.Validate(sizes);
      if (objection.empty()) Complete(workload);
    });
    if (objection.empty()) return workload;
    throw UsageError("{} with {}: {}", description_.name, FormatSizes(description_, sizes),
                     objection);
  }

  Record MakeRecord() const override {
    if (const std::string& number = description_.kernelbench; sources_.empty() && !number.empty()) {
      const kernelbench::PinnedProblem* pinned = kernelbench::FindPinned(number);
      if (pinned == nullptr) throw Error("KernelBench has no problem '{}'", number);
      return kernelbench::OperationRecord(pinned->problem);
    }
    OperationSpec spec = SignatureOf(*In({}));
    if (sources_.empty()) {
      // It is known by its name, so that its series outlive a release that tidies its source.
      spec.expression = "kerneldb " + description_.name;
    } else {
      spec.reference_language = "cpp";
      spec.reference = ArtifactReference::To(SourceDigest(sources_));
    }
    return kerneldb::MakeRecord(Metadata::Titled(description_.name), spec);
  }

  std::vector<SourceFile> Sources() const override { return sources_; }

  std::optional<Path> BuiltInFolder() const override {
    return sources_.empty() ? std::optional(origin_.parent_path()) : std::nullopt;
  }

 private:
  void Complete(Workload& workload) const {
    SetTensors(problem_, precision_.dtype, workload);
    const Tolerance& allowed = workload.tolerance = problem_.AllowedError(workload.sizes);
    workload.measures_rounding = allowed.comparator == kMeasuredRounding;
    if (workload.measures_rounding) workload.tolerance = {};
    const Cost& cost = workload.cost = problem_.LeastCost(workload.sizes);
    for (const double x :
         {allowed.absolute, allowed.relative, allowed.of_rms, cost.bytes, cost.flops}) {
      if (std::isfinite(x) && x >= 0) continue;
      throw std::invalid_argument("a tolerance or a cost is negative or not finite");
    }
    workload.oracle = MakeNativeOracle(problem_, workload.sizes, origin_);
    if (workload.oracle->SliceCount() < 1) throw std::invalid_argument("SliceCount is under 1");
    if (precision_.IsReduced()) Reduce(workload);
    if (workload.has_own_types) workload.plain_tolerance.reset();
  }

  void Reduce(Workload& workload) const {
    Tolerance& allowed = workload.tolerance;
    for (double* term : {&allowed.absolute, &allowed.relative, &allowed.of_rms}) {
      if (*term > 0) *term = std::max(*term, precision_.UsualTolerance());
    }
    workload.plain_tolerance = precision_.UsualTolerance();
    workload.tf32 = precision_.tf32;
    Workload wide{.sizes = workload.sizes};
    SetTensors(problem_, DType::kFp32, wide);
    if (precision_.dtype != DType::kFp32 && workload.Bytes() == wide.Bytes()) {
      workload.remark = "it has no tensor of kFloat, so --dtype changes no type";
    }
    workload.cost.bytes *= workload.Bytes() / wide.Bytes();
  }

  template <class Ask>
  void AsProblemsFault(Ask ask) const {
    try {
      const CrashNote note(origin_);
      ask();
    } catch (const std::exception& error) {
      throw Error("{}: the problem is faulty: {}", origin_.string(), error.what());
    }
  }

  const CrashHandlers handlers_;
  const Problem& problem_;
  Path origin_;
  std::vector<SourceFile> sources_;
  Precision precision_;
  Description description_;
};

std::shared_ptr<const Operation> LoadNativeOperation(const Path& origin, const Path& library,
                                                     std::vector<SourceFile> sources) {
  const CrashHandlers handlers;
  const CrashNote note(origin);
  // Libraries stay loaded, so a program that is asked for one again and again must load it once.
  static std::map<std::pair<Path, Digest>, void*> loaded;
  void*& handle =
      loaded[{absolute(origin), sources.empty() ? Digest() : Digest::Of(ReadFile(library))}];
  if (handle == nullptr) handle = dlopen(absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw Error("{}: cannot load it: {}", origin.string(), dlerror());
  const auto entry =
      reinterpret_cast<decltype(&kerneldb_problem)>(dlsym(handle, "kerneldb_problem"));
  if (entry == nullptr) {
    throw Error(
        "{}: it defines no operation; add KERNELDB_PROBLEM(YourClass), or pass a kernel "
        "with --kernel",
        origin.string());
  }
  const Problem* problem = entry(KERNELDB_PROBLEM_VERSION);
  if (problem == nullptr && entry(1) != nullptr) problem = FromFirstVersion(entry(1));
  if (problem == nullptr) {
    throw Error("{}: it was built for another version of <kerneldb/problem.h>; rebuild it",
                origin.string());
  }
  return std::make_shared<NativeOperation>(*problem, origin, std::move(sources));
}

}  // namespace

Operations BuiltInOperations() {
  Operations operations;
  const Path kernels = LibraryFolder() / "kernels";
  std::error_code missing;
  for (const auto& folder : std::filesystem::directory_iterator(kernels, missing)) {
    const Path library = folder.path() / "problem.so";
    if (exists(library)) operations.push_back(LoadNativeOperation(library, library, {}));
  }
  if (operations.empty()) {
    throw Error("{}: the built-in operations are missing; build or install all of kerneldb again",
                kernels.string());
  }
  std::ranges::sort(operations, {}, [](const auto& each) {
    const Description& about = each->description();
    return std::tuple(about.kernelbench.empty(), about.kernelbench, about.name);
  });
  return operations;
}

std::shared_ptr<const Operation> FindOperation(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& operation : BuiltInOperations()) {
    const Description& about = operation->description();
    if (Fold(name) == Fold(about.name) || (!name.empty() && name == about.kernelbench)) {
      return operation;
    }
    names.push_back(about.name);
  }
  const std::string suggestion = DidYouMean(name, names);
  throw UsageError("there is no built-in operation '{}'{}", name,
                   !suggestion.empty() ? suggestion
                                       : "; choose from " + Join(names, ", ") +
                                             ", or give your own with --problem FILE");
}

std::shared_ptr<const Operation> WithPrecision(std::shared_ptr<const Operation> operation,
                                               const Precision& precision) {
  if (!precision.IsReduced()) return operation;
  return dynamic_cast<const NativeOperation&>(*operation).In(precision);
}

std::shared_ptr<const Operation> LoadOperation(const Path& file, Probes& probes) {
  const TemporaryFolder folder;
  if (file.extension() == ".so") {
    // The loader would answer a path that it has seen with the library that was there then. A link
    // to the folder is a new path, from which the library still finds its neighbours.
    create_directory_symlink(absolute(file).parent_path(), folder.path() / "link");
    return LoadNativeOperation(file, folder.path() / "link" / file.filename(),
                               {{file.filename(), ReadFile(file)}});
  }
  const Compiler compiler = Compiler::For(file, {});
  std::vector<SourceFile> sources = compiler.Sources(file);
  const Path library = folder.path() / "problem.so";
  try {
    CompileOnce(compiler, file, sources, compiler.Version(probes), library);
  } catch (const Failure& failure) {
    throw Error("{}: the problem does not compile:\n{}", file.string(), Trim(failure.log));
  }
  return LoadNativeOperation(file, library, std::move(sources));
}

}  // namespace kerneldb::engine
