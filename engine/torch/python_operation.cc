#include "engine/torch/python_operation.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/import/kernelbench/catalog.h"
#include "db/import/kernelbench/module_reader.h"
#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/failure.h"
#include "engine/operation/sizes.h"
#include "engine/system/limits.h"
#include "engine/torch/python_oracle.h"

namespace kerneldb::engine {
namespace {

// Inputs, and then outputs, are held by the reference, by its scratch memory and by the runner.
constexpr int kCopies = 3;
// An integer up to this may be an axis, a stride or a padding, and so be set to 0 or less.
constexpr int kLargestSetting = 7;

// As `import --problems` identifies the same file.
kernelbench::Problem IdentifyProblem(const PythonProblem& file, std::optional<int64_t> level) {
  const Digest digest = Digest::Of(file.content);
  if (const auto* pinned = kernelbench::FindPinned(digest)) return pinned->problem;

  kernelbench::Problem problem{.file = ValidUtf8(file.path.filename().string())};
  const std::string folder = absolute(file.path).lexically_normal().parent_path().filename();
  if (!level) level = LevelOfFolder(folder);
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
  PythonOperation(const Path& file, const TorchOptions& options, bool find_small,
                  std::optional<int64_t> level)
      : precision_(options.precision) {
    std::string content = ReadBytes(file, kernelbench::kMostModuleBytes);
    file_ = std::make_shared<const PythonProblem>(
        PythonProblem{file, std::move(content), Reference::Shared(options)});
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
    workload.oracle = MakePythonOracle(file_, workload, floors);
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
  kernelbench::Problem problem_;
  Description description_;
};

}  // namespace

std::shared_ptr<const Operation> LoadPythonOperation(const Path& file, const TorchOptions& options,
                                                     bool find_small,
                                                     std::optional<int64_t> level) {
  return std::make_shared<PythonOperation>(file, options, find_small, level);
}

std::optional<int64_t> LevelOfFolder(std::string_view name) {
  constexpr std::string_view kPrefix = "level";
  return name.starts_with(kPrefix) ? ParseInteger(name.substr(kPrefix.size())) : std::nullopt;
}

}  // namespace kerneldb::engine
