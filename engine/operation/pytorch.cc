#include "engine/operation/pytorch.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/text.h"
#include "db/kernelbench/catalog.h"
#include "db/kernelbench/module_reader.h"
#include "engine/build/sources.h"
#include "engine/device/device.h"
#include "engine/operation/definition.h"

namespace kerneldb::engine {
namespace {

// An integer up to this may be an axis, a stride or a padding, and so be set to 0 or less.
constexpr int kLargestSetting = 7;

// As `import --problems` identifies the same file, unless it imports others.
kernelbench::ProblemFile IdentifyProblem(const PythonProblem& file, ProblemNaming naming) {
  const auto* pinned = naming.is_bytes_alone ? kernelbench::FindPinned(Digest::Of(file.content()))
                                             : kernelbench::FindPinnedModule(file.content());
  if (pinned != nullptr) return pinned->problem;

  kernelbench::ProblemFile problem{.file = ValidUtf8(file.path.filename().string())};
  const std::string folder = AbsoluteFolderOf(file.path).filename();
  const auto level = naming.level ? naming.level : kernelbench::LevelOfFolder(folder);
  if (level) problem.level = fmt::format("level{}", *level);
  kernelbench::Module module;
  try {
    module = kernelbench::ReadModule(file.content());
  } catch (const Error&) {
    // Only running it tells its inputs, which the workload's record will list.
    const kernelbench::Input unknown{"unknown", "unknown", {{0, "unknown"}}};
    module = {Digest::Of(file.content()), std::ssize(file.content()), {unknown}};
  }
  if (file.files.size() > 1 && !naming.is_bytes_alone) module.digest = file.digest;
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
  PythonOperation(PythonProblem problem, const TorchSetup& setup, bool find_small,
                  ProblemNaming naming)
      : precision_(setup.precision),
        has_constant_weights_(setup.has_constant_weights),
        file_(std::make_shared<const PythonProblem>(std::move(problem))) {
    const Path& file = file_->path;
    problem_ = IdentifyProblem(*file_, naming);
    description_ = {.name = ValidUtf8(file.stem().string()),
                    .kernelbench = problem_.Number().value_or("")};

    Json request = file_->Request("constants", {});
    request["shrink"] = find_small;
    const Json reply = file_->Ask(request, file.string());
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
    // The record of a pinned problem names its module as KernelBench saved it.
    const bool is_resaved =
        problem_.pinned && problem_.module->digest != Digest::Of(file_->content());
    if (!is_resaved) return file_->files;
    return {{file_->files[0].path, kernelbench::ModuleText(file_->content())}};
  }
  std::optional<Path> BuiltInFolder() const override { return std::nullopt; }
  std::optional<Path> TorchModel() const override { return file_->path; }
  // Modules are written for the problem's own sizes, and have no way to decline others.
  bool HasSmallCase() const override { return false; }

  Workload Instantiate(const Sizes& sizes) const override {
    std::string place = file_->path.string();
    if (!sizes.values.empty()) place += " with " + FormatSizes(description_, sizes);
    const Json facts = facts_.Get(sizes.values, [&] {
      return DescribeWorkload(*file_, sizes, Json::object(), precision_.UsualTolerance(), place);
    });
    Workload workload = PythonWorkload(file_, sizes, facts, has_constant_weights_, place);
    workload.tf32 = precision_.tf32;
    SetTolerance(facts, workload);
    return workload;
  }

 private:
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
  bool has_constant_weights_;
  std::shared_ptr<const PythonProblem> file_;
  kernelbench::ProblemFile problem_;
  Description description_;
  mutable Memo<decltype(Sizes::values), Json, 256> facts_;
};

}  // namespace

std::shared_ptr<const Operation> PythonProblems::Load(const Path& file, const TorchSetup& setup,
                                                      bool find_small, ProblemNaming naming) {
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
  const std::string operation = fmt::format(
      "{} {} {} {} {} {} {} {} {}", process, setup.precision.tf32, setup.has_constant_weights,
      find_small, naming.level.value_or(-1), naming.is_bytes_alone, problem.timeout_seconds,
      problem.digest.Hex(), absolute(file).string());
  return operations_.Get(operation, [&]() -> std::shared_ptr<const Operation> {
    problem.reference = processes_[process].lock();
    if (!problem.reference) {
      processes_[process] = problem.reference =
          std::make_shared<ReferenceProcess>(command, is_on_gpu);
    }
    if (IsDefinition(file)) return LoadDefinition(std::move(problem), setup.precision.tf32);
    return std::make_shared<PythonOperation>(std::move(problem), setup, find_small, naming);
  });
}

}  // namespace kerneldb::engine
