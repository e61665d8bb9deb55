#include "db/model/facts.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "db/model/canonical_json.h"

namespace kerneldb {
namespace {

std::optional<std::string> LabelOf(const Metadata& metadata, const std::string& name) {
  const auto found = metadata.labels.find(name);
  return found == metadata.labels.end() ? std::nullopt : std::optional(found->second);
}

// Where no tensor shows the precision, the scalar `precision` or the label `dtype` gives it.
std::optional<std::string> WorkloadDtype(const WorkloadSpec& spec, const Metadata& metadata) {
  if (auto stated = LabelOf(metadata, kLargestTypeLabel)) return stated;
  const auto precision = spec.scalars.find("precision");
  if (precision != spec.scalars.end() && IsFloatingPoint(precision->second.dtype)) {
    return precision->second.dtype;
  }
  if (spec.tensors.empty()) return LabelOf(metadata, "dtype");
  // Fused kernels keep scales and statistics in fp32 beside their data, so the largest decides.
  const auto weight = [](const auto& named) {
    double elements = 1;
    for (const int64_t size : named.second.shape) elements *= static_cast<double>(size);
    return std::pair(IsFloatingPoint(named.second.dtype), elements);
  };
  return std::ranges::max_element(spec.tensors, {}, weight)->second.dtype;
}

// Moves the axes that `names` has to the front, in that order.
void SpellAxes(const std::string& names, std::vector<WorkloadFacts::NamedValue>& axes) {
  auto next = axes.begin();
  for (const std::string& name : Split(names, ' ')) {
    const auto found =
        std::ranges::find(next, axes.end(), Identifier(name), &WorkloadFacts::NamedValue::name);
    if (name.empty() || found == axes.end()) continue;
    found->spelling = name;
    std::rotate(next++, found, found + 1);
  }
}

}  // namespace

bool IsFloatingPoint(std::string_view dtype) {
  return dtype.find("fp") != std::string_view::npos || dtype.starts_with("bf") ||
         dtype.starts_with("float");
}

std::string NameOf(const Record& record) { return ParseSpec<Metadata>(record.metadata).name; }

std::string TitleOf(const Record& record) {
  const auto metadata = ParseSpec<Metadata>(record.metadata);
  return metadata.title.value_or(metadata.name);
}

OperationFacts ReadOperation(const Record& operation) {
  const auto spec = SpecOf<OperationSpec>(operation);
  const auto metadata = ParseSpec<Metadata>(operation.metadata);
  OperationFacts facts{metadata.title.value_or(metadata.name), spec.family,
                       LabelOf(metadata, "problem")};
  if (spec.reference) facts.reference = spec.reference->digest;
  constexpr std::string_view kLevel = "level";
  if (facts.problem && facts.problem->starts_with(kLevel)) {
    facts.level = ParseInteger(Split(*facts.problem, '/').front().substr(kLevel.size()));
  }
  return facts;
}

WorkloadFacts ReadWorkload(const Record& workload) {
  const auto spec = SpecOf<WorkloadSpec>(workload);
  const auto metadata = ParseSpec<Metadata>(workload.metadata);
  WorkloadFacts facts{
      .operation = spec.operation,
      .correctness = Digest::Of(R"({"correctness":)" + CanonicalSpec(spec.correctness) + '}'),
      .comparator = spec.correctness.comparator,
      .tensors = spec.tensors,
      .dtype = WorkloadDtype(spec, metadata)};

  for (const auto& [name, size] : spec.axes) {
    facts.parameters.push_back({name, static_cast<double>(size)});
  }
  std::ranges::stable_sort(facts.parameters, {}, [](const auto& axis) { return axis.name.size(); });
  SpellAxes(LabelOf(metadata, kAxisNamesLabel).value_or(""), facts.parameters);
  std::vector<std::string> label;
  label.reserve(facts.parameters.size() + 1);
  for (const auto& axis : facts.parameters) {
    label.push_back(axis.spelling.value_or(axis.name) + " = " + CanonicalNumber(axis.value));
  }
  if (const auto settings = LabelOf(metadata, kSettingsLabel)) label.push_back(*settings);
  if (!spec.cases.empty()) label.push_back("suite of " + Count(spec.cases.size(), "case"));
  if (LabelOf(metadata, "sizes") == "unknown") label.emplace_back("unknown sizes");
  if (facts.dtype) label.push_back(*facts.dtype);
  std::vector<std::string> constants;
  for (const auto& [name, tensor] : spec.tensors) {
    if (tensor.generator == kConstantGenerator) constants.push_back(name);
  }
  if (!constants.empty()) {
    label.push_back("constant " + (constants.size() > 2 ? "weights" : Join(constants, ", ")));
  }
  facts.label = Join(label, " · ");

  for (const auto& [name, scalar] : spec.scalars) {
    facts.parameters.push_back({name, scalar.value, true});
  }
  return facts;
}

ImplementationFacts ReadImplementation(const Record& implementation) {
  const auto spec = SpecOf<ImplementationSpec>(implementation);
  ImplementationFacts facts{spec.operation, TitleOf(implementation), spec.version, spec.commit};
  if (!facts.revision && spec.tree) facts.revision = spec.tree->Hex().substr(0, kRevisionDigits);
  if (!facts.revision && spec.commit) facts.revision = spec.commit->substr(0, kRevisionDigits);
  if (spec.source) facts.source = spec.source->digest;
  if (!spec.build_variants.empty()) facts.flags = spec.build_variants.front().command;
  return facts;
}

std::optional<std::string> SourceUrlOf(const Record& implementation) {
  const Json metadata = ParseStrictJson(implementation.metadata);
  const Json& references = MemberOrNull(metadata, "sourceRefs");
  if (references.is_array() && !references.empty()) return TextMember(references.front(), "url");
  return SpecOf<ImplementationSpec>(implementation).repository;
}

EnvironmentFacts ReadEnvironment(const Record& environment) {
  const auto spec = SpecOf<EnvironmentSpec>(environment);
  return {spec.hardware.Name(), ParseInteger(spec.Variable(kThreadsVariable).value_or("")),
          spec.Variable(kHostVariable)};
}

}  // namespace kerneldb
