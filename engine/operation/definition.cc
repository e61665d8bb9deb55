#include "engine/operation/definition.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/containers.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "db/model/facts.h"

namespace kerneldb::engine {
namespace {

class DefinedOperation : public Operation {
 public:
  DefinedOperation(PythonProblem problem, bool allows_tf32)
      : file_(std::make_shared<const PythonProblem>(std::move(problem))),
        definition_(trace::ParseDefinition(DecodeText(file_->content(), file_->path.string()),
                                           file_->path.string())),
        description_{.name = definition_.name, .family = definition_.family},
        allows_tf32_(allows_tf32) {
    for (const trace::Definition::Axis& axis : definition_.axes) {
      if (axis.is_variable) description_.parameters.push_back({axis.name, NAN, NAN, NAN});
    }
    for (const auto& [name, shape, dtype] : definition_.inputs) {
      if (!shape.empty() || HasParameter(*this, name)) continue;
      description_.parameters.push_back(
          {name, NAN, NAN, NAN, IsFloatingPoint(dtype) ? Parameter::kReal : Parameter::kInteger});
    }
  }

  const Description& description() const override { return description_; }
  std::vector<SourceFile> Sources() const override { return file_->files; }
  std::optional<Path> BuiltInFolder() const override { return std::nullopt; }
  std::optional<Path> TorchModel() const override { return file_->path; }
  // Solutions are written for the constant axes, and stored inputs fit only their own sizes.
  bool HasSmallCase() const override { return false; }

  // Definitions may differ only in their reference, as in an epsilon, so the file is in the digest.
  Record MakeRecord() const override {
    OperationSpec spec = trace::SignatureOf(definition_);
    spec.reference_language = "python";
    spec.reference = ArtifactReference::To(file_->digest);
    return kerneldb::MakeRecord(Metadata::Titled(description_.name), spec);
  }

  // FlashInfer keeps definitions/KIND/NAME.json apart from workloads/KIND/NAME.jsonl.
  std::optional<Path> OwnShapes() const override {
    const Path folder = AbsoluteFolderOf(file_->path);
    const Path name = file_->path.filename().replace_extension(".jsonl");
    for (const Path& file :
         {folder / name, folder / "workload.jsonl",
          folder.parent_path().parent_path() / "workloads" / folder.filename() / name}) {
      if (exists(file)) return proximate(file);
    }
    return std::nullopt;
  }

  bool Adopt(trace::WorkloadLine& line) const override {
    if (line.definition && *line.definition != definition_.name) return false;
    for (const auto& [name, is_variable, value, expression] : definition_.axes) {
      if (is_variable || !line.values.contains(name)) continue;
      if (value && *value != line.values[name]) {
        throw Error("{}: {} is {}, but the definition fixes it at {}", line.place, name,
                    line.values[name], *value);
      }
      line.values.erase(name);
    }
    return true;
  }

  Workload Instantiate(const Sizes& sizes) const override { return InstantiateLine(sizes, {}); }

  Workload InstantiateLine(const Sizes& sizes, const trace::WorkloadLine& line) const override {
    RequireEveryAxis(sizes);
    std::string place = file_->path.string();
    if (!sizes.values.empty()) place += " with " + FormatSizes(description_, sizes);
    Json stored = Json::object();
    for (const auto& [name, input] : line.stored) stored[name] = {input.path, input.key};
    const auto describe = [&] {
      return DescribeWorkload(*file_, sizes, stored, line.tolerance.absolute, place);
    };
    // Stored inputs may be replaced between two requests.
    const std::string key = CompactJson(Json{sizes.values, line.tolerance.absolute});
    const Json facts = stored.empty() ? facts_.Get(key, describe) : describe();

    Workload workload = PythonWorkload(file_, sizes, facts, false, place);
    // Kernels can ask for the constant and derived axes too.
    workload.sizes.values = facts["values"];
    for (const auto& [name, digest] : facts["digests"].items()) {
      workload.stored_inputs[name] = Digest::Parse(digest.get<std::string>()).value();
    }
    workload.tf32 = allows_tf32_;
    SetTolerance(line.tolerance, facts["floors"], workload);
    if (const std::vector<std::string> broken = facts["broken"]; !broken.empty()) {
      workload.remark = fmt::format("its inputs with {} do not meet its constraint {}",
                                    FormatSizes(description_, sizes), Shorten(broken.front(), 200));
    }
    return workload;
  }

 private:
  void RequireEveryAxis(const Sizes& sizes) const {
    std::vector<std::string> flags;
    for (const Parameter& each : description_.parameters) {
      if (each.kind != Parameter::kSize || sizes.values.contains(each.name)) continue;
      flags.push_back(fmt::format("--set {}=N", each.name));
    }
    if (flags.empty()) return;
    throw UsageError("{} needs sizes; give its workloads with --shapes FILE, or {}",
                     description_.name, Join(flags, " "));
  }

  static void SetTolerance(const trace::StatedTolerance& stated, const std::vector<double>& floors,
                           Workload& workload) {
    workload.tolerance = {.absolute = stated.absolute, .relative = stated.relative};
    workload.plain_tolerance.reset();
    workload.leniency = {stated.matched_ratio, stated.error_cap};
    const auto lowest = std::ranges::min_element(floors);
    if (*lowest >= 1) return;
    workload.remark = fmt::format(
        "{} is so small that an absolute tolerance of {} lets nearly anything pass; give the "
        "workload a lower tolerance.max_atol",
        workload.outputs[lowest - floors.begin()].name, stated.absolute);
  }

  std::shared_ptr<const PythonProblem> file_;
  trace::Definition definition_;
  Description description_;
  bool allows_tf32_;
  mutable Memo<std::string, Json, 256> facts_;
};

}  // namespace

std::shared_ptr<const Operation> LoadDefinition(PythonProblem problem, bool allows_tf32) {
  return std::make_shared<DefinedOperation>(std::move(problem), allows_tf32);
}

}  // namespace kerneldb::engine
