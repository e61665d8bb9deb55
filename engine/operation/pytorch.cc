#include "engine/operation/pytorch.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"
#include "db/kernelbench/catalog.h"
#include "db/kernelbench/module_reader.h"
#include "engine/operation/operation.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

constexpr double kReferenceSeconds = 1800;

}  // namespace

Json ReferenceProcess::Ask(Json request) {
  try {
    if (!process_) {
      process_.emplace(command_, WorkerLimits(kReferenceSeconds, 0.9 * CurrentLimits().free_bytes));
      process_->Load();
    }
    return process_->Exchange(std::move(request));
  } catch (const Failure& failure) {
    const std::string log = process_ ? process_->Log() : "";
    process_.reset();
    throw Failure{Status::kInvalidReference, failure.message, log};
  }
}

const std::byte* ReferenceProcess::AskInto(const TensorBlock& block, Json request, Json& reply) {
  if (!scratch_ || scratch_->bytes().size() < block.arena.bytes().size()) {
    scratch_.emplace(block.arena.bytes().size(), Arena::kWritable);
  }
  request["into"] = DescribeBlock(block);
  request["into"]["path"] = scratch_->Path();
  reply = Ask(std::move(request));
  return scratch_->bytes().data();
}

namespace {

constexpr int64_t kSliceElements = 4096;

// A file that the reference process reads by its path.
struct PythonProblem {
  Path path;
  std::string content;
  std::shared_ptr<ReferenceProcess> reference;

  // Starts a request. Throws an Error if the file is no longer what the records will say.
  Json Request(const char* verb, const Sizes& sizes) const {
    RequireUnchanged(path, content);
    return {{"do", verb}, {"problem", absolute(path).string()}, {"parameters", sizes.values}};
  }
};

int64_t SlicesOf(const TensorSpec& output) {
  return (output.Elements() + kSliceElements - 1) / kSliceElements;
}

// An element's scale, which the relative tolerance multiplies, is its magnitude and its output's
// floor.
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

// Inputs, and then outputs, are held by the reference, by its scratch memory and by the runner.
constexpr int kCopies = 3;
// An integer up to this may be an axis, a stride or a padding, and so be set to 0 or less.
constexpr int kLargestSetting = 7;

// As `import --problems` identifies the same file.
kernelbench::ProblemFile IdentifyProblem(const PythonProblem& file, std::optional<int64_t> level) {
  const Digest digest = Digest::Of(file.content);
  if (const auto* pinned = kernelbench::FindPinned(digest)) return pinned->problem;

  kernelbench::ProblemFile problem{.file = ValidUtf8(file.path.filename().string())};
  const std::string folder = absolute(file.path).lexically_normal().parent_path().filename();
  if (!level) level = kernelbench::LevelOfFolder(folder);
  if (level) problem.level = fmt::format("level{}", *level);
  try {
    problem.module = std::make_shared<kernelbench::Module>(kernelbench::ReadModule(file.content));
  } catch (const Error&) {
    // Only running it tells its inputs, which the workload's record will list.
    const kernelbench::Input unknown{"unknown", "unknown", {{0, "unknown"}}};
    problem.module = std::make_shared<kernelbench::Module>(
        kernelbench::Module{digest, std::ssize(file.content), {unknown}});
  }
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
  std::vector<SourceFile> Sources() const override {
    return {{file_->path.filename(), file_->content}};
  }
  std::optional<Path> BuiltInFolder() const override { return std::nullopt; }
  std::optional<Path> TorchModel() const override { return file_->path; }
  // Modules are written for the problem's own sizes, and have no way to decline others.
  bool HasSmallCase() const override { return false; }

  Workload Instantiate(const Sizes& sizes) const override {
    std::string place = file_->path.string();
    if (!sizes.values.empty()) place += " with " + FormatSizes(description_, sizes);
    const Json facts = Describe(sizes, place);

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
    const std::vector<double> floors = SetTolerance(facts["floors"], workload);
    workload.oracle = std::make_shared<PythonOracle>(file_, workload, floors);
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

  // Returns the floors that the oracle is to add to each output's scales.
  std::vector<double> SetTolerance(std::vector<double> floors, Workload& workload) const {
    const double usual = precision_.UsualTolerance();
    const auto lowest = std::ranges::min_element(floors);
    if (*lowest >= 1) {
      workload.tolerance = {.absolute = usual, .relative = usual};
      workload.plain_tolerance = usual;
      return std::vector<double>(floors.size());
    }
    workload.tolerance = {.absolute = 0, .relative = usual, .comparator = "allclose_tightened"};
    workload.plain_tolerance.reset();
    workload.remark = fmt::format(
        "{} is so small that zeros would pass, or nearly, so its absolute tolerance is tightened "
        "from {} to {:.2g}",
        workload.outputs[lowest - floors.begin()].name, usual, usual * *lowest);
    return floors;
  }

  Precision precision_;
  std::shared_ptr<const PythonProblem> file_;
  kernelbench::ProblemFile problem_;
  Description description_;
};

}  // namespace

std::shared_ptr<const Operation> PythonProblems::Load(const Path& file, const TorchSetup& setup,
                                                      bool find_small,
                                                      std::optional<int64_t> level) {
  PythonProblem problem{file, ReadFile(file, kernelbench::kMostModuleBytes)};
  const int threads = setup.threads.value_or(CurrentLimits().cores);
  const CommandLine command = {Python(setup).Arguments("reference", Json::object()),
                               {{"OMP_NUM_THREADS", std::to_string(threads)}}};
  std::weak_ptr<ReferenceProcess>& shared = processes_[{command.arguments, threads}];
  problem.reference = shared.lock();
  if (!problem.reference) shared = problem.reference = std::make_shared<ReferenceProcess>(command);
  return std::make_shared<PythonOperation>(std::move(problem), setup.precision, find_small, level);
}

}  // namespace kerneldb::engine
