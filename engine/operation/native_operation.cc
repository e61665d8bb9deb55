#include "engine/operation/native_operation.h"

#include <dlfcn.h>
#include <kerneldb/kernel.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/failure.h"
#include "engine/operation/crash_note.h"
#include "engine/operation/sizes.h"
#include "engine/records.h"
#include "engine/tensor/generator.h"

namespace kerneldb::engine {
namespace {

DType DTypeOf(Element element) {
  return element == Element::kFloat   ? DType::kFp32
         : element == Element::kInt32 ? DType::kInt32
                                      : DType::kInt64;
}

class NativeOracle : public Oracle {
 public:
  NativeOracle(const Problem& problem, const Sizes& sizes, Path origin)
      : problem_(problem),
        sizes_(sizes),
        origin_(std::move(origin)),
        inputs_(problem.InputSpecs(sizes)),
        slice_count_(problem.SliceCount(sizes)) {}

  void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      FillRandomly(tensors.inputs().arena, tensors.inputs().tensors[i],
                   draw == Draw::kCheck ? inputs_[i].check : inputs_[i].timed, seed + i);
    }
  }

  int64_t SliceCount() const override { return slice_count_; }

  Expected Slice(const Tensors& tensors, int64_t slice) const override {
    Inputs inputs;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs.tensors[inputs_[i].name] = {tensors.inputs().tensors[i].data, inputs_[i].element};
    }
    Expected expected;
    try {
      const CrashNote note(origin_);
      problem_.Reference(sizes_, inputs, slice, expected);
    } catch (const std::exception& error) {
      throw Failure{Status::kInvalidReference,
                    std::string("the reference failed: ") + error.what()};
    }
    return expected;
  }

 private:
  const Problem& problem_;
  Sizes sizes_;
  Path origin_;
  std::vector<InputSpec> inputs_;
  int64_t slice_count_;
};

// Records spell names in lower case, so they must differ in more than that.
void RequireDistinctName(const std::string& name, std::set<std::string>& taken) {
  if (name.empty() || !taken.insert(Identifier(name)).second) {
    throw std::invalid_argument(fmt::format("the name '{}' is empty or used twice", name));
  }
}

template <class Spec>
std::vector<TensorSpec> ValidTensors(const std::vector<Spec>& specs, std::set<std::string>& names) {
  if (specs.empty()) throw std::invalid_argument("it needs at least one input and one output");
  std::vector<TensorSpec> tensors;
  for (const Spec& spec : specs) {
    RequireDistinctName(spec.name, names);
    if (spec.shape.empty() || spec.shape.size() > KERNELDB_MAX_RANK ||
        std::ranges::min(spec.shape) < 1) {
      throw std::invalid_argument(
          fmt::format("{} has shape {}, but needs 1 to {} sizes, each at least 1", spec.name,
                      FormatShape(spec.shape), KERNELDB_MAX_RANK));
    }
    tensors.push_back({spec.name, spec.shape, DTypeOf(spec.element)});
  }
  return tensors;
}

class NativeOperation : public Operation {
 public:
  NativeOperation(const Problem& problem, Path origin, std::vector<SourceFile> sources)
      : problem_(problem), origin_(std::move(origin)), sources_(std::move(sources)) {
    AsProblemsFault([&] {
      description_ = problem.Describe();
      std::set<std::string> names;
      for (const Parameter& each : description_.parameters) RequireDistinctName(each.name, names);
    });
    if (description_.name.empty()) description_.name = origin_.stem();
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
    return sources_.empty() ? KernelBenchOperationRecord(description_.kernelbench)
                            : UserOperationRecord(*this, "cpp");
  }

  std::vector<SourceFile> Sources() const override { return sources_; }

  std::optional<Path> BuiltInFolder() const override {
    return sources_.empty() ? std::optional(origin_.parent_path()) : std::nullopt;
  }

 private:
  void Complete(Workload& workload) const {
    std::set<std::string> names;
    workload.inputs = ValidTensors(problem_.InputSpecs(workload.sizes), names);
    workload.outputs = ValidTensors(problem_.OutputSpecs(workload.sizes), names);
    const Tolerance& allowed = workload.tolerance = problem_.AllowedError(workload.sizes);
    const Cost& cost = workload.cost = problem_.LeastCost(workload.sizes);
    for (const double x :
         {allowed.absolute, allowed.relative, allowed.of_rms, cost.bytes, cost.flops}) {
      if (std::isfinite(x) && x >= 0) continue;
      throw std::invalid_argument("a tolerance or a cost is negative or not finite");
    }
    workload.oracle = std::make_shared<NativeOracle>(problem_, workload.sizes, origin_);
    if (workload.oracle->SliceCount() < 1) throw std::invalid_argument("SliceCount is under 1");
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

  const Problem& problem_;
  Path origin_;
  std::vector<SourceFile> sources_;
  Description description_;
};

}  // namespace

std::shared_ptr<const Operation> LoadNativeOperation(const Path& origin, const Path& library,
                                                     std::vector<SourceFile> sources) {
  const CrashNote note(origin);
  void* handle = dlopen(absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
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
  if (problem == nullptr) {
    throw Error("{}: it was built for another version of <kerneldb/problem.h>; rebuild it",
                origin.string());
  }
  return std::make_shared<NativeOperation>(*problem, origin, std::move(sources));
}

}  // namespace kerneldb::engine
