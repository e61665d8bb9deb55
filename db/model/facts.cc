#include "db/model/facts.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/model/error.h"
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

Digest RequiredDigest(const Json& text) {
  const auto digest = Digest::Parse(text.get<std::string>());
  if (!digest) throw Error("{} is not a digest: sha256: and 64 hex digits", text.dump());
  return *digest;
}

bool IsFloatingPoint(std::string_view dtype) {
  return dtype.find("fp") != std::string_view::npos || dtype.starts_with("bf") ||
         dtype.starts_with("float");
}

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

std::string NameOf(const Record& record) { return Json::parse(record.metadata).at("name"); }

std::string TitleOf(const Record& record) {
  const Json metadata = Json::parse(record.metadata);
  return metadata.value("title", metadata.at("name"));
}

std::string ProjectName(const Record& project) { return Json::parse(project.spec).at("name"); }

OperationFacts ReadOperation(const Record& operation) {
  const Json spec = Json::parse(operation.spec);
  OperationFacts facts{TitleOf(operation), spec.at("family"),
                       TextAt(Json::parse(operation.metadata), {"labels", "problem"})};
  facts.reference = Digest::Parse(TextAt(spec, {"reference", "artifact", "digest"}).value_or(""));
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
  const Json spec = Json::parse(implementation.spec);
  const Json& revision = spec.at("projectRevision");
  ImplementationFacts facts{RequiredDigest(spec.at("operation").at("specDigest")),
                            TitleOf(implementation), TextAt(revision, {"version"}),
                            TextAt(revision, {"commit"})};
  if (!facts.revision && revision.contains("treeDigest")) {
    facts.revision = RequiredDigest(revision["treeDigest"]).Hex().substr(0, kRevisionDigits);
  }
  if (!facts.revision && facts.git_commit) {
    facts.revision = facts.git_commit->substr(0, kRevisionDigits);
  }
  if (spec.contains("source")) facts.source = RequiredDigest(spec["source"].at("contentDigest"));
  if (const Json variants = spec.value("buildVariants", Json()); !variants.empty()) {
    facts.flags = TextAt(variants.front(), {"install", "command"});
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
