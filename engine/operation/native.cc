#include "engine/operation/native.h"

#include <dlfcn.h>
#include <kerneldb/kernel.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "db/kernelbench/catalog.h"
#include "engine/build/cache.h"
#include "engine/operation/operation.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

constexpr std::pair<int, const char*> kCrashCauses[] = {
    {SIGSEGV, "a segmentation fault; check its indices against its shapes, and its recursion"},
    {SIGBUS, "a bus error; check its indices against its shapes"},
    {SIGFPE, "an arithmetic fault; look for an integer division by zero"},
    {SIGILL, "an illegal instruction; look for a missing return, or compile it on this machine"},
    {SIGABRT, "an abort; look for a failed assertion"}};

thread_local const char* running_problem = nullptr;

void BlameProblem(int signal) {
  for (const auto& [number, cause] : kCrashCauses) {
    if (number != signal || running_problem == nullptr) continue;
    for (const char* part :
         {"error: ", running_problem, ": the problem's own code crashed with ", cause, "\n"}) {
      std::ignore = write(STDERR_FILENO, part, std::strlen(part));
    }
    _exit(1);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Lets the handler run in a thread that has overflowed its own stack.
class SpareStack {
 public:
  SpareStack() {
    constexpr size_t kBytes = 64 << 10;
    stack_t stack = {};
    sigaltstack(nullptr, &stack);
    if ((stack.ss_flags & SS_DISABLE) == 0) return;  // A sanitizer has given it one.
    memory_ = std::make_unique_for_overwrite<char[]>(kBytes);
    stack = {.ss_sp = memory_.get(), .ss_size = kBytes};
    sigaltstack(&stack, nullptr);
  }
  ~SpareStack() {
    const stack_t none = {.ss_flags = SS_DISABLE};
    if (memory_) sigaltstack(&none, nullptr);
  }

 private:
  std::unique_ptr<char[]> memory_;
};

// While any of these exists, the signals of a crash go to BlameProblem. The last puts back the
// handlers that the program had before.
class CrashHandlers {
 public:
  CrashHandlers() {
    const std::lock_guard lock(mutex_);
    if (holders_++ > 0) return;
    struct sigaction action = {};
    action.sa_handler = BlameProblem;
    action.sa_flags = SA_ONSTACK;
    for (const auto& [signal, cause] : kCrashCauses) sigaction(signal, &action, &earlier_[signal]);
  }
  CrashHandlers(const CrashHandlers&) = delete;
  ~CrashHandlers() {
    const std::lock_guard lock(mutex_);
    if (--holders_ > 0) return;
    for (const auto& [signal, action] : earlier_) sigaction(signal, &action, nullptr);
  }

 private:
  static inline std::mutex mutex_;
  static inline int holders_ = 0;
  static inline std::map<int, struct sigaction> earlier_;
};

// A problem's code runs in this process. If it crashes this thread while one of these exists, the
// program names the problem's file and the cause, and exits with status 1.
class CrashNote {
 public:
  explicit CrashNote(const Path& problem)
      : outer_(std::exchange(running_problem, problem.c_str())) {
    thread_local const SpareStack spare_stack;
  }
  CrashNote(const CrashNote&) = delete;
  ~CrashNote() { running_problem = outer_; }

 private:
  const char* outer_;
};

DType DTypeOf(Element element) {
  return element == Element::kFloat   ? DType::kFp32
         : element == Element::kInt32 ? DType::kInt32
                                      : DType::kInt64;
}

// Nearly all of a normal distribution lies within four deviations.
std::pair<double, double> RangeOf(const Distribution& values) {
  const bool is_normal = values.kind == Distribution::kNormal;
  return std::minmax({values.location - (is_normal ? 4 : 0) * values.scale,
                      values.location + (is_normal ? 4 : 1) * values.scale});
}

std::optional<Domain> DomainOf(const InputSpec& input, bool with_check_values) {
  if (input.element != Element::kFloat || input.timed.shift != 0) return std::nullopt;
  const auto [low, high] = RangeOf(input.timed);
  if (low == high) return std::nullopt;
  const auto [least, most] = RangeOf(with_check_values ? input.check : input.timed);
  return Domain{std::min(low, least), std::max(high, most), std::clamp(0.0, low, high)};
}

class NativeOracle : public Oracle {
 public:
  NativeOracle(const Problem& problem, const Sizes& sizes, Path origin)
      : problem_(problem),
        sizes_(sizes),
        origin_(std::move(origin)),
        inputs_(problem.InputSpecs(sizes)),
        slice_count_(problem.SliceCount(sizes)),
        takes_check_values_(problem.Describe().probe_real_size) {}

  void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) override {
    TensorMemory& memory = tensors.inputs().Overwrite();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      memory.Draw(tensors.inputs().tensors[i],
                  draw == Draw::kCheck ? inputs_[i].check : inputs_[i].timed, seed + i);
    }
  }

  std::vector<std::optional<Domain>> Domains(const Tensors& /*tensors*/) override {
    std::vector<std::optional<Domain>> domains;
    domains.reserve(inputs_.size());
    for (const InputSpec& input : inputs_) domains.push_back(DomainOf(input, takes_check_values_));
    return domains;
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
  const CrashHandlers handlers_;
  const Problem& problem_;
  Sizes sizes_;
  Path origin_;
  std::vector<InputSpec> inputs_;
  int64_t slice_count_;
  bool takes_check_values_;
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
  for (const Parameter& parameter : about.parameters) {
    if (parameter.kind == Parameter::kSize) spec.axes[Identifier(parameter.name)] = {};
  }
  return spec;
}

// `origin` is the file to name in errors. Without `sources`, the operation is built in.
class NativeOperation : public Operation {
 public:
  NativeOperation(const Problem& problem, Path origin, std::vector<SourceFile> sources)
      : problem_(problem), origin_(std::move(origin)), sources_(std::move(sources)) {
    AsProblemsFault([&] {
      description_ = problem.Describe();
      std::set<std::string> names;
      for (const Parameter& each : description_.parameters) RequireDistinctName(each.name, names);
    });
    if (description_.name.empty()) {
      description_.name = sources_.empty() ? origin_.parent_path().filename() : origin_.stem();
    }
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
    OperationSpec spec = SignatureOf(*this);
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
    std::set<std::string> names;
    workload.inputs = ValidTensors(problem_.InputSpecs(workload.sizes), names);
    workload.outputs = ValidTensors(problem_.OutputSpecs(workload.sizes), names);
    const Tolerance& allowed = workload.tolerance = problem_.AllowedError(workload.sizes);
    workload.measures_rounding = allowed.comparator == kMeasuredRounding;
    if (workload.measures_rounding) workload.tolerance = {};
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

  const CrashHandlers handlers_;
  const Problem& problem_;
  Path origin_;
  std::vector<SourceFile> sources_;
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
