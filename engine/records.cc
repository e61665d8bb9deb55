#include "engine/records.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "db/import/kernelbench/catalog.h"
#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/implementation/identity.h"
#include "engine/operation/sizes.h"

namespace kerneldb::engine {
namespace {

Json Titled(const std::string& title) {
  return {{"name", Slug(title)}, {"title", Shorten(ValidUtf8(title), kLongestName)}};
}

// Within a schema's limit, and still different for different texts.
std::string Fitted(const std::string& text, size_t limit) {
  if (text.size() <= limit) return text;
  return Shorten(ValidUtf8(text), limit - 16) + Digest::Of(text).Short();
}

using Presets = std::vector<Workload>;

// A dimension is named after the size that it equals in every preset.
Json DimensionOf(const Description& description, const Presets& presets,
                 std::vector<TensorSpec> Workload::* side, size_t tensor, size_t axis) {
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

Json SymbolicTensors(const Description& description, const Presets& presets,
                     std::vector<TensorSpec> Workload::* side) {
  Json list = Json::array();
  for (const TensorSpec& tensor : presets[0].*side) {
    Json shape = Json::array();
    while (shape.size() < tensor.shape.size()) {
      shape.push_back(DimensionOf(description, presets, side, list.size(), shape.size()));
    }
    list.push_back({{"name", Identifier(tensor.name)},
                    {"tensor", {{"shape", shape}, {"dtype", DTypeName(tensor.dtype)}}}});
  }
  return list;
}

// The schema has one absolute term. Where that is a share of the rms, the comparator's name says
// so.
Json CorrectnessPolicy(const Tolerance& tolerance) {
  return {{"comparator", Identifier(tolerance.comparator)},
          {"maxAbsoluteError", tolerance.absolute > 0 ? tolerance.absolute : tolerance.of_rms},
          {"maxRelativeError", tolerance.relative},
          {"requiredMatchedRatio", 1},
          {"nanPolicy", "reject"},
          {"infinityPolicy", "exact_match"}};
}

}  // namespace

Record KernelBenchOperationRecord(const std::string& number) {
  const kernelbench::PinnedProblem* pinned = kernelbench::FindPinned(number);
  if (pinned == nullptr) throw Error("KernelBench has no problem '{}'", number);
  return kernelbench::OperationRecord(pinned->problem);
}

Record UserOperationRecord(const Operation& operation, const std::string& language) {
  const Description& about = operation.description();
  Presets presets;
  for (const Preset preset : {&Parameter::full, &Parameter::small, &Parameter::check}) {
    presets.push_back(operation.Instantiate(PresetSizes(about, preset)));
  }
  Json axes = Json::object();
  for (const Parameter& parameter : about.parameters) {
    if (parameter.kind != Parameter::kSize) continue;
    axes[Identifier(parameter.name)] = {{"role", "variable"}, {"type", "integer"}};
  }
  std::string family = Identifier(about.family).substr(0, 100);
  std::ranges::replace(family, '_', '-');
  const Digest source = SourceDigest(operation.Sources());
  return MakeRecord(Kind::kOperation, Titled(about.name),
                    {{"family", family},
                     {"axes", axes},
                     {"inputs", SymbolicTensors(about, presets, &Workload::inputs)},
                     {"outputs", SymbolicTensors(about, presets, &Workload::outputs)},
                     {"semantics", {{"mutation", "none"}, {"determinism", "unspecified"}}},
                     {"reference",
                      {{"language", language},
                       {"artifact", {{"uri", source.Urn()}, {"digest", source.Text()}}}}}});
}

Record WorkloadRecord(const Description& description, const Record& operation,
                      const Workload& workload) {
  Json spec = {{"operationSpecDigest", operation.digest.Text()},
               {"axes", Json::object()},
               {"correctness", CorrectnessPolicy(workload.tolerance)}};
  for (const Parameter& parameter : description.parameters) {
    const std::string name = Identifier(parameter.name);
    const double value = workload.sizes.Scalar(parameter.name);
    if (parameter.kind == Parameter::kSize) {
      spec["axes"][name] = workload.sizes[parameter.name];
    } else {
      spec["scalars"][name] = {{"dtype", value == std::trunc(value) ? "int32" : "fp32"},
                               {"value", value}};
    }
  }
  if (workload.tf32) spec["scalars"][kTf32Scalar] = {{"dtype", "int32"}, {"value", 1}};
  for (const TensorSpec& input : workload.inputs) {
    // The schema has no shape for a lone number.
    spec["tensors"][Identifier(input.name)] = {
        {"shape", input.shape.empty() ? Shape{1} : input.shape}, {"dtype", DTypeName(input.dtype)}};
  }
  return MakeRecord(Kind::kWorkload,
                    Titled(description.name + ' ' + FormatSizes(description, workload.sizes)),
                    spec);
}

kerneldb::Implementation ImplementationRecord(const Identity& identity, const Record& operation) {
  const SourceFile& main = identity.files.front();
  const std::string digest = SourceDigest(identity.files).Text();
  Json requirements = {{"project", Fitted(identity.project, kLongestName)},
                       {"entrant", Fitted(identity.entrant, kLongestName)}};
  for (const auto& [tool, version] : identity.tools) {
    requirements[Identifier(tool)] = Fitted(version, kLongestName);
  }
  Json variant = {
      {"name", "default"}, {"install", {{"kind", "source"}}}, {"requirements", requirements}};
  if (!identity.flags.empty()) variant["install"]["command"] = Fitted(identity.flags, 1000);

  Json spec = {{"projectRevision", {{"treeDigest", digest}}},
               {"operation", {{"specDigest", operation.digest.Text()}}},
               {"callable", {{"language", identity.language}, {"interface", identity.interface}}},
               {"support", {{"hardwareArchitectures", Json::array()}, {"dtypes", Json::array()}}},
               {"buildVariants", Json::array({variant})},
               {"licensing", Json::object()}};
  if (identity.commit) spec["projectRevision"]["commit"] = *identity.commit;
  if (!identity.is_binary) {
    spec["source"] = {{"contentDigest", digest}, {"fileName", Fitted(main.path, kLongestName)}};
    if (!main.content.empty()) spec["source"]["sizeBytes"] = main.content.size();
  }
  return {MakeRecord(Kind::kImplementation, Titled(Fitted(identity.entrant, kLongestName)), spec),
          MakeProject(identity.project),
          identity.is_binary ? std::vector<SourceFile>() : identity.files};
}

Record ProtocolRecord(const Protocol& protocol, const Device& device) {
  Json measurement = {{"timer", device.timer()},
                      {"compileIncluded", false},
                      {"setupIncluded", false},
                      {"inputRegeneration", "every_sample"},
                      {"primaryStatistic", protocol.Statistic()}};
  std::string title = "kerneldb";
  if (protocol.kind == Protocol::kKernelBench) {
    measurement.update(
        {{"warmupIterations", kKernelBenchWarmUps}, {"samples", kKernelBenchSamples}});
    title += " KernelBench";
  }
  title += protocol.cold ? " cold" : " warm";
  return MakeRecord(Kind::kProtocol, Titled(title),
                    {{"harness", {{"name", "kerneldb"}}},
                     {"measurement", measurement},
                     {"comparability", {{"family", Identifier(title + " cache")}}}});
}

Record EnvironmentRecord(const Device& device, const std::optional<std::string>& host) {
  const Environment found = device.Describe();
  Json spec = {
      {"hardware", ToJson(found.hardware)},
      {"software", {{"operatingSystem", found.operating_system}, {"kernel", found.kernel}}},
      {"settings", {{"environmentVariables", found.settings}}}};
  spec["hardware"]["memoryBytes"] = found.memory_gibibytes << 30;
  if (!found.driver.empty()) spec["software"]["driver"] = found.driver;
  if (found.power_limit_watts) spec["settings"]["powerLimitWatts"] = *found.power_limit_watts;
  if (host) spec["settings"]["environmentVariables"][kHostVariable] = Fitted(*host, 500);
  return MakeRecord(Kind::kEnvironment,
                    Titled((host ? *host + " · " : "") + found.hardware.product), spec);
}

}  // namespace kerneldb::engine
