#include "engine/operation/pytorch.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"
#include "db/kernelbench/catalog.h"
#include "db/kernelbench/module_reader.h"
#include "engine/build/sources.h"
#include "engine/device/device.h"
#include "engine/operation/operation.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

constexpr double kReferenceSeconds = 1800;

}  // namespace

void ReferenceProcess::MoveOnTo(const std::string& imports, double timeout_seconds) {
  if (std::exchange(imports_, imports) != imports) process_.reset();
  timeout_seconds_ = timeout_seconds;
}

Json ReferenceProcess::Ask(Json request) {
  try {
    if (process_ && process_->HasDied()) process_.reset();  // Between requests, so not of one.
    if (!process_) {
      process_.emplace(command_, WorkerLimits(kReferenceSeconds, 0.9 * CurrentLimits().free_bytes));
      process_->Load();
    }
    process_->SetTimeout(timeout_seconds_);
    return process_->Exchange(std::move(request));
  } catch (const Failure& failure) {
    const std::string log = process_ ? process_->Log() : "";
    process_.reset();
    throw Failure{Status::kInvalidReference, failure.message, log};
  }
}

Json ReferenceProcess::Offer(const TensorBlock& block) const {
  block.BringTo(SideOf(block));
  return DescribeBlock(block, SideOf(block));
}

std::byte* ReferenceProcess::AskInto(const TensorBlock& block, Json request, Json& reply) {
  if (!scratch_ || scratch_->bytes().size() < block.arena.bytes().size()) {
    scratch_.emplace(block.arena.bytes().size(), Arena::kWritable);
  }
  request["into"] = DescribeBlock(block, Side::kHost);
  request["into"]["path"] = scratch_->Path();
  reply = Ask(std::move(request));
  return scratch_->bytes().data();
}

namespace {

constexpr int64_t kSliceElements = 4096;

// A file that the reference process reads by its path.
struct PythonProblem {
  PythonProblem(const Path& file, double seconds)
      : path(file),
        files(ModuleSources(file)),
        digest(SourceDigest(files)),
        timeout_seconds(seconds) {}

  const std::string& content() const { return files.front().content; }

  // Starts a request. Throws an Error if the files are no longer what the records will say.
  Json Request(const char* verb, const Sizes& sizes) const {
    RequireSameSources(path, files);
    const std::string place = absolute(path);
    reference->MoveOnTo(files.size() > 1 ? digest.Hex() + place : "", timeout_seconds);
    return {
        {"do", verb}, {"problem", place}, {"revision", digest.Hex()}, {"parameters", sizes.values}};
  }

  Path path;
  std::vector<SourceFile> files;  // It, and those that it imports from its own folder.
  Digest digest;
  double timeout_seconds;
  std::shared_ptr<ReferenceProcess> reference;
};

int64_t SlicesOf(const TensorSpec& output) {
  return (output.Elements() + kSliceElements - 1) / kSliceElements;
}

// A domain is {timed: [low, high], signed: [low, high], rest}, or null.
std::optional<Domain> ReadDomain(const Json& domain, bool with_signs) {
  if (domain.is_null()) return std::nullopt;
  const Json& range = domain[with_signs ? "signed" : "timed"];
  return Domain{range[0], range[1], domain["rest"]};
}

class PythonOracle : public Oracle {
 public:
  PythonOracle(std::shared_ptr<const PythonProblem> problem, const Workload& workload, Json inputs)
      : problem_(std::move(problem)), sizes_(workload.sizes), inputs_(std::move(inputs)) {
    for (const TensorSpec& output : workload.outputs) slice_count_ += SlicesOf(output);
  }

  void FillInputs(const Tensors& tensors, Draw draw, uint64_t seed) override {
    try {
      Fill(tensors.inputs(), draw == Draw::kCheck, seed);
    } catch (const Failure&) {
      if (draw != Draw::kCheck) throw;
      // On a GPU, an input outside the Model's domain can be fatal to the process.
      takes_signs_ = false;
      Fill(tensors.inputs(), false, seed);
    }
  }

  std::vector<std::optional<Domain>> Domains(const Tensors& tensors) override {
    if (!takes_signs_.has_value()) FillInputs(tensors, Draw::kCheck, 0);
    std::vector<std::optional<Domain>> domains;
    for (const Json& input : inputs_) {
      domains.push_back(ReadDomain(input["domain"], takes_signs_ == true));
    }
    return domains;
  }

  std::optional<Agreement> AgreeOnDevice(const Tensors& tensors,
                                         const Tolerance& tolerance) override {
    ReferenceProcess& reference = *problem_->reference;
    if (reference.SideOf(tensors.outputs()) != Side::kDevice) return std::nullopt;
    Json request = problem_->Request("agree", sizes_);
    request.update({{"inputs", reference.Offer(tensors.inputs())},
                    {"outputs", reference.Offer(tensors.outputs())},
                    {"absolute", tolerance.absolute},
                    {"relative", tolerance.relative},
                    {"of_rms", tolerance.of_rms},
                    {"rms_of_zeros", RmsUnder(tolerance, {})}});
    const Json reply = reference.Ask(request);
    if (!reply.contains("magnitudes")) return std::nullopt;
    Agreement agreement = {{}, reply["absolute_error"], reply["relative_error"]};
    for (const Json& each : reply["magnitudes"]) {
      agreement.magnitudes.push_back({each["squares"], each["count"], each["largest"]});
    }
    return agreement;
  }

  void Prepare(const Tensors& tensors) override {
    Json request = problem_->Request("expect", sizes_), reply;
    request["inputs"] = problem_->reference->Offer(tensors.inputs());
    std::byte* start = problem_->reference->AskInto(tensors.outputs(), request, reply);
    expected_ = tensors.outputs().tensors;
    for (HostTensor& output : expected_) output.data = start + output.offset;
  }

  std::span<const HostTensor> Whole() const override { return expected_; }
  int64_t SliceCount() const override { return slice_count_; }

  int64_t SliceNear(const Tensors& /*tensors*/, OutputPlace place) const override {
    int64_t slice = place.index / kSliceElements;
    for (int output = 0; output < place.output; ++output) slice += SlicesOf(expected_[output]);
    return slice;
  }

  double OwnError(const Tensors& tensors) override try {
    Json request = problem_->Request("audit", sizes_);
    request["inputs"] = problem_->reference->Offer(tensors.inputs());
    return problem_->reference->Ask(request)["error"];
  } catch (const Failure&) {
    return 0;  // In float64 it needs twice the memory.
  }

  ReferenceCost StudyCost(const Tensors& /*tensors*/, int /*threads*/) override {
    const Json reply = problem_->reference->Ask(problem_->Request("study", sizes_));
    return {.seconds = reply["seconds"], .needed_share = reply["needed_share"]};
  }

  Expected Slice(const Tensors& /*tensors*/, int64_t slice) const override {
    int output = 0;
    for (; slice >= SlicesOf(expected_[output]); ++output) slice -= SlicesOf(expected_[output]);
    const HostTensor& values = expected_[output];

    Expected expected;
    const int64_t end = std::min(values.Elements(), (slice + 1) * kSliceElements);
    for (int64_t i = slice * kSliceElements; i < end; ++i) {
      expected.Set(i, values.Get(i), {}, output);
    }
    return expected;
  }

 private:
  void Fill(const TensorBlock& inputs, bool with_signs, uint64_t seed) {
    ReferenceProcess& reference = *problem_->reference;
    Json request = problem_->Request("fill", sizes_), reply;
    request["signed"] = with_signs;
    request["seed"] = seed;
    if (reference.SideOf(inputs) == Side::kDevice) {
      request["into"] = DescribeBlock(inputs, Side::kDevice);
      inputs.NoteWrittenOn(Side::kDevice);
      reply = reference.Ask(request);
    } else {
      // The host's inputs are sealed against every other process, so they come by way of scratch.
      CopyIn(reference.AskInto(inputs, request, reply), inputs);
    }
    if (with_signs && !takes_signs_.has_value()) takes_signs_ = reply["signed"] == true;
  }

  static void CopyIn(const std::byte* drawn, const TensorBlock& inputs) {
    inputs.BringTo(Side::kHost);
    inputs.NoteWrittenOn(Side::kHost);
    for (const HostTensor& input : inputs.tensors) {
      inputs.arena.ForPieces(input.bytes(), [&](std::span<std::byte> piece) {
        std::copy_n(drawn + input.offset + (piece.data() - input.data), piece.size(), piece.data());
      });
    }
  }

  std::shared_ptr<const PythonProblem> problem_;
  Sizes sizes_;
  Json inputs_;  // As the reference describes them.
  int64_t slice_count_ = 0;
  std::optional<bool> takes_signs_;   // Unknown until signed inputs have been tried.
  std::vector<HostTensor> expected_;  // In the reference's scratch memory.
};

// Inputs, and then outputs, are held by the reference, by its scratch memory and by the runner.
constexpr int kCopies = 3;
// An integer up to this may be an axis, a stride or a padding, and so be set to 0 or less.
constexpr int kLargestSetting = 7;

// As `import --problems` identifies the same file, unless it imports others.
kernelbench::ProblemFile IdentifyProblem(const PythonProblem& file, std::optional<int64_t> level) {
  if (const auto* pinned = kernelbench::FindPinned(Digest::Of(file.content()))) {
    return pinned->problem;
  }

  kernelbench::ProblemFile problem{.file = ValidUtf8(file.path.filename().string())};
  const std::string folder = absolute(file.path).lexically_normal().parent_path().filename();
  if (!level) level = kernelbench::LevelOfFolder(folder);
  if (level) problem.level = fmt::format("level{}", *level);
  kernelbench::Module module;
  try {
    module = kernelbench::ReadModule(file.content());
  } catch (const Error&) {
    // Only running it tells its inputs, which the workload's record will list.
    const kernelbench::Input unknown{"unknown", "unknown", {{0, "unknown"}}};
    module = {file.digest, std::ssize(file.content()), {unknown}};
  }
  if (file.files.size() > 1) module.digest = file.digest;
  problem.module = std::make_shared<kernelbench::Module>(std::move(module));
  return problem;
}

bool IsAxisOf(const kernelbench::Module& module, const std::string& name) {
  return std::ranges::any_of(module.inputs, [&](const kernelbench::Input& input) {
    return std::ranges::count(input.shape, Identifier(name), &kernelbench::Dimension::axis) > 0;
  });
}

class PythonOperation : public Operation {
 public:
  PythonOperation(PythonProblem problem, const Precision& precision, bool find_small,
                  std::optional<int64_t> level)
      : precision_(precision), file_(std::make_shared<const PythonProblem>(std::move(problem))) {
    const Path& file = file_->path;
    problem_ = IdentifyProblem(*file_, level);
    description_ = {.name = ValidUtf8(file.stem().string()),
                    .kernelbench = problem_.Number().value_or("")};

    Json request = file_->Request("constants", {});
    request["shrink"] = find_small;
    const Json reply = Ask(request, file.string());
    for (const Json& each : reply["constants"]) {
      const bool is_size =
          each["full"] > kLargestSetting || IsAxisOf(*problem_.module, each["name"]);
      const Parameter::Kind kind = each["integer"] != true ? Parameter::kReal
                                   : is_size               ? Parameter::kSize
                                                           : Parameter::kInteger;
      description_.parameters.push_back(
          {each["name"], each["full"], each["small"], each["small"], kind});
    }
  }

  const Description& description() const override { return description_; }
  Record MakeRecord() const override { return kernelbench::OperationRecord(problem_); }
  std::vector<SourceFile> Sources() const override { return file_->files; }
  std::optional<Path> BuiltInFolder() const override { return std::nullopt; }
  std::optional<Path> TorchModel() const override { return file_->path; }
  // Modules are written for the problem's own sizes, and have no way to decline others.
  bool HasSmallCase() const override { return false; }

  Workload Instantiate(const Sizes& sizes) const override {
    std::string place = file_->path.string();
    if (!sizes.values.empty()) place += " with " + FormatSizes(description_, sizes);
    const Json facts = facts_.Get(sizes.values, [&] { return Describe(sizes, place); });

    Workload workload{.sizes = sizes, .cost = {.bytes = facts["least_bytes"]}};
    for (const Json& input : facts["inputs"]) {
      workload.inputs.push_back(ReadSpec(input["name"], input, place));
    }
    for (const Json& result : facts["results"]) {
      const std::string name =
          facts["results"].size() == 1 ? "out" : fmt::format("out_{}", workload.outputs.size());
      workload.outputs.push_back(ReadSpec(name, result, place));
    }
    if (workload.inputs.empty() || workload.outputs.empty()) {
      throw Error("{}: its Model must take at least one tensor, and return one", place);
    }
    const double larger_side = std::max(Workload{.inputs = workload.inputs}.Bytes(),
                                        Workload{.outputs = workload.outputs}.Bytes());
    RequireRoom(place, workload.Bytes() + (kCopies - 1) * larger_side, CurrentLimits().free_bytes);
    workload.arguments = facts["arguments"];
    workload.tf32 = precision_.tf32;
    SetTolerance(facts, workload);
    workload.oracle = std::make_shared<PythonOracle>(file_, workload, facts["inputs"]);
    return workload;
  }

 private:
  Json Ask(const Json& request, const std::string& place) const {
    try {
      return file_->reference->Ask(request);
    } catch (const Failure& failure) {
      throw Error("{}: the problem does not run: {}", place, failure.message);
    }
  }

  Json Describe(const Sizes& sizes, const std::string& place) const {
    Json request = file_->Request("describe", sizes);
    request["tolerance"] = precision_.UsualTolerance();
    const int64_t free_bytes = CurrentLimits().free_bytes;
    request["most_bytes"] = free_bytes / kCopies;
    Json facts = Ask(request, place);
    RequireRoom(place, kCopies * facts.value("needed_bytes", 0.0), free_bytes);
    return facts;
  }

  static TensorSpec ReadSpec(const std::string& name, const Json& tensor,
                             const std::string& place) {
    const std::string type = tensor["dtype"];
    const std::optional<DType> dtype = ParseDType(type);
    if (!dtype) throw Error("{}: {} is a {}, which kerneldb cannot check", place, name, type);
    TensorSpec spec{name, tensor["shape"], *dtype};
    if (spec.Elements() == 0) throw Error("{}: {} has no elements; use larger sizes", place, name);
    return spec;
  }

  void SetTolerance(const Json& facts, Workload& workload) const {
    const double usual = precision_.UsualTolerance();
    const double allowed = facts.value("tolerance", usual);
    workload.measures_rounding = !facts.contains("tolerance");
    workload.tolerance = {.absolute = allowed, .relative = allowed};
    workload.plain_tolerance = allowed;

    const std::vector<double> floors = facts["floors"];
    const auto lowest = std::ranges::min_element(floors);
    if (*lowest >= 1 || !workload.measures_rounding) return;
    workload.tolerance = {.absolute = 0, .relative = usual, .comparator = "allclose_tightened"};
    workload.plain_tolerance.reset();
    workload.remark = fmt::format(
        "{} is so small that zeros would pass KernelBench's tolerance of {}, or nearly; kerneldb's "
        "is tightened to suit it",
        workload.outputs[lowest - floors.begin()].name, usual);
  }

  Precision precision_;
  std::shared_ptr<const PythonProblem> file_;
  kernelbench::ProblemFile problem_;
  Description description_;
  mutable Memo<decltype(Sizes::values), Json, 256> facts_;
};

}  // namespace

std::shared_ptr<const Operation> PythonProblems::Load(const Path& file, const TorchSetup& setup,
                                                      bool find_small,
                                                      std::optional<int64_t> level) {
  PythonProblem problem(file, setup.problem_seconds.value_or(kReferenceSeconds));
  const Python python(setup);
  // A GPU that admits one process is left to the worker.
  const bool is_on_gpu = python.device() != "cpu" &&
                         !OpenDevice(python.device(), {}, setup.probes)->AdmitsOneProcess();
  CommandLine command =
      python.Command("reference", {{"device", is_on_gpu ? python.device() : "cpu"}});
  // Where its variables are the worker's, so is its fork server.
  if (!is_on_gpu || setup.threads) {
    command.variables["OMP_NUM_THREADS"] =
        std::to_string(setup.threads.value_or(CurrentLimits().cores));
  }
  const std::string process = fmt::format("{} {} {}", JoinWords(command.arguments), command.order,
                                          setup.threads.value_or(0));
  const std::string operation = fmt::format("{} {} {} {} {} {} {}", process, setup.precision.tf32,
                                            find_small, level.value_or(-1), problem.timeout_seconds,
                                            problem.digest.Hex(), absolute(file).string());
  return operations_.Get(operation, [&] {
    problem.reference = processes_[process].lock();
    if (!problem.reference) {
      processes_[process] = problem.reference =
          std::make_shared<ReferenceProcess>(command, is_on_gpu);
    }
    return std::make_shared<PythonOperation>(std::move(problem), setup.precision, find_small,
                                             level);
  });
}

}  // namespace kerneldb::engine
