#include "db/model/facts.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/model/error.h"
#include "db/model/outline.h"
#include "db/model/text.h"

namespace kerneldb {
namespace {

std::optional<std::string> TextAt(const Json& json, std::initializer_list<const char*> path) {
  const Json* at = &json;
  for (const char* key : path) {
    const auto member = at->find(key);
    if (member == at->end()) return std::nullopt;
    at = &*member;
  }
  return at->get<std::string>();
}

Digest RequiredDigest(const std::string& text) {
  const auto digest = Digest::Parse(text);
  if (!digest) throw Error("{} is not a digest: sha256: and 64 hex digits", CanonicalString(text));
  return *digest;
}

// The outer two levels of canonical JSON, which must outlive this.
class Outline {
 public:
  explicit Outline(std::string_view json) { OutlineJson(json, 2, members_); }

  std::optional<std::string_view> Raw(std::string_view parent, std::string_view key) const {
    for (const RawMember& member : members_) {
      if (member.key == key && member.parent == parent) return member.value;
    }
    return std::nullopt;
  }

  std::optional<std::string> Text(std::string_view parent, std::string_view key) const {
    const auto raw = Raw(parent, key);
    if (!raw) return std::nullopt;
    if (!raw->starts_with('"') || raw->find('\\') != std::string_view::npos) {
      return Json::parse(*raw).get<std::string>();
    }
    return std::string(raw->substr(1, raw->size() - 2));
  }

  std::string RequiredText(std::string_view parent, std::string_view key) const {
    if (auto text = Text(parent, key)) return std::move(*text);
    throw Error("a record has no {}", key);
  }

 private:
  std::vector<RawMember> members_;
};

// Where no tensor shows the precision, the scalar `precision` or the label `dtype` gives it.
std::optional<std::string> WorkloadDtype(const Json& spec, const Json& metadata,
                                         const std::vector<WorkloadFacts::Tensor>& tensors) {
  if (auto dtype = TextAt(spec, {"scalars", "precision", "dtype"});
      dtype && IsFloatingPoint(*dtype)) {
    return dtype;
  }
  // Fused kernels keep scales and statistics in fp32 beside their data, so the largest decides.
  const auto weight = [](const WorkloadFacts::Tensor& tensor) {
    double elements = 1;
    for (const int64_t size : tensor.shape) elements *= static_cast<double>(size);
    return std::pair(IsFloatingPoint(tensor.dtype), elements);
  };
  if (!tensors.empty()) return std::ranges::max_element(tensors, {}, weight)->dtype;
  return TextAt(metadata, {"labels", "dtype"});
}

}  // namespace

bool IsFloatingPoint(std::string_view dtype) {
  return dtype.find("fp") != std::string_view::npos || dtype.starts_with("bf") ||
         dtype.starts_with("float");
}

std::string NameOf(const Record& record) {
  return Outline(record.metadata).RequiredText("", "name");
}

std::string TitleOf(const Record& record) {
  const auto title = Outline(record.metadata).Text("", "title");
  return title ? *title : NameOf(record);
}

std::string ProjectName(const Record& project) { return Json::parse(project.spec).at("name"); }

OperationFacts ReadOperation(const Record& operation) {
  const Outline spec(operation.spec);
  OperationFacts facts;
  facts.title = TitleOf(operation);
  facts.family = spec.RequiredText("", "family");
  facts.problem = Outline(operation.metadata).Text("labels", "problem");
  if (const auto artifact = spec.Raw("reference", "artifact")) {
    facts.reference = Digest::Parse(Outline(*artifact).RequiredText("", "digest"));
  }
  constexpr std::string_view kLevel = "level";
  if (facts.problem && facts.problem->starts_with(kLevel)) {
    facts.level = ParseInteger(Split(*facts.problem, '/').front().substr(kLevel.size()));
  }
  return facts;
}

WorkloadFacts ReadWorkload(const Record& workload) {
  const Json spec = Json::parse(workload.spec);
  const Json metadata = Json::parse(workload.metadata);
  const auto members = [&](const char* key) { return spec.value(key, Json::object_t()); };

  WorkloadFacts facts;
  facts.operation = RequiredDigest(spec.at("operationSpecDigest"));
  facts.correctness = Digest::Of(CanonicalJson({{"correctness", spec.at("correctness")}}));
  facts.comparator = spec.at("correctness").at("comparator");
  for (const auto& [name, tensor] : members("tensors")) {
    facts.tensors.push_back({name, tensor.at("dtype"), tensor.at("shape")});
  }
  facts.dtype = WorkloadDtype(spec, metadata, facts.tensors);

  for (const auto& [name, size] : members("axes")) facts.parameters.push_back({name, size});
  std::ranges::stable_sort(facts.parameters, {}, [](const auto& axis) { return axis.name.size(); });
  std::vector<std::string> label;
  label.reserve(facts.parameters.size() + 1);
  for (const auto& axis : facts.parameters) {
    label.push_back(axis.name + " = " + CanonicalNumber(axis.value));
  }
  if (spec.contains("cases")) label.push_back("suite of " + Count(spec["cases"].size(), "case"));
  if (TextAt(metadata, {"labels", "sizes"}) == "unknown") label.emplace_back("unknown sizes");
  if (facts.dtype) label.push_back(*facts.dtype);
  facts.label = Join(label, " · ");

  for (const auto& [name, scalar] : members("scalars")) {
    facts.parameters.push_back({name, scalar.at("value"), true});
  }
  return facts;
}

ImplementationFacts ReadImplementation(const Record& implementation) {
  constexpr size_t kRevisionDigits = 12;
  const Outline spec(implementation.spec);
  ImplementationFacts facts{RequiredDigest(spec.RequiredText("operation", "specDigest"))};
  facts.entrant = TitleOf(implementation);
  facts.revision = spec.Text("projectRevision", "version");
  facts.git_commit = spec.Text("projectRevision", "commit");
  if (const auto tree = spec.Text("projectRevision", "treeDigest"); tree && !facts.revision) {
    facts.revision = RequiredDigest(*tree).Hex().substr(0, kRevisionDigits);
  }
  if (!facts.revision && facts.git_commit) {
    facts.revision = facts.git_commit->substr(0, kRevisionDigits);
  }
  if (const auto source = spec.Text("source", "contentDigest")) {
    facts.source = RequiredDigest(*source);
  }
  if (const auto variants = spec.Raw("", "buildVariants"); variants && variants != "[]") {
    facts.flags = TextAt(Json::parse(*variants).at(0), {"install", "command"});
  }
  return facts;
}

EnvironmentFacts ReadEnvironment(const Record& environment) {
  const Json spec = Json::parse(environment.spec);
  const auto variable = [&](const char* name) {
    return TextAt(spec, {"settings", "environmentVariables", name});
  };
  EnvironmentFacts facts{spec.at("hardware").at("product"),
                         ParseInteger(variable(kThreadsVariable).value_or("")),
                         variable(kHostVariable)};
  if (const auto form = TextAt(spec, {"hardware", "formFactor"})) facts.hardware += ' ' + *form;
  return facts;
}

}  // namespace kerneldb
