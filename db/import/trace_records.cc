#include "db/import/trace_records.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "db/bundle/manifest.h"
#include "db/kernelbench/python.h"
#include "db/model/canonical_json.h"
#include "db/model/facts.h"

namespace kerneldb {
namespace {

constexpr const char* kDataset = "https://huggingface.co/datasets/flashinfer-ai/flashinfer-trace";

// A file may have any names and versions, and the schemas limit their spelling and length.
template <class Spec>
Record ConformingRecord(const Metadata& metadata, const Spec& spec) {
  Json manifest = Manifest(MakeRecord(metadata, spec));
  const std::string kind(KindName(Spec::kKind));
  return bundle::ReadRecord(manifest, bundle::Place(kind), Spec::kKind);
}

std::string ArgumentName(const std::string& name) {
  const std::string identifier = Identifier(name);
  return identifier.size() > name.size() ? "x_" + identifier.substr(1) : identifier;
}

TraceHarness MakeHarness(const std::string& slug, const std::string& title,
                         const char* repository) {
  return {{slug, title},
          MakeRecord({slug + "-trace", title + " trace harness"},
                     ProtocolSpec{.harness = slug,
                                  .harness_repository = repository,
                                  .timer = "harness_reported",
                                  .primary_statistic = "mean",
                                  .family = Identifier(slug + "_trace"),
                                  .reference = "definition reference implementation",
                                  .comparator = Identifier(slug + "_eval")})};
}

// KernelIndex knows only these spellings, and so not the usual "NVIDIA B200". It takes every other
// device for NVIDIA's too, which is followed here unless the name shows otherwise.
Hardware TracedHardware(std::string name) {
  static const std::map<std::string, const char*> kArchitectures = {
      {"B200", "sm_100"}, {"NVIDIA_B200", "sm_100"}, {"GB200", "sm_100"}, {"H200", "sm_90"},
      {"H100", "sm_90"},  {"NVIDIA_H100", "sm_90"},  {"A100", "sm_80"}};
  if (const auto known = kArchitectures.find(name); known != kArchitectures.end()) {
    return {"nvidia", "NVIDIA " + Split(name, '_').back(), std::nullopt, known->second};
  }
  std::ranges::replace(name, '_', ' ');
  constexpr std::pair<const char*, const char*> kOtherVendors[] = {
      {"intel", "intel"}, {"amd", "amd"},     {"radeon", "amd"},  {"mi2", "amd"},
      {"mi3", "amd"},     {"apple", "apple"}, {"cpu", "unknown"}, {"unknown", "unknown"}};
  const auto* other = std::ranges::find_if(
      kOtherVendors, [&](const auto& each) { return Lower(name).starts_with(each.first); });
  return {other != std::end(kOtherVendors) ? other->second : "nvidia", name, std::nullopt,
          "unknown"};
}

std::string FamilyOf(const trace::Definition& definition) {
  constexpr size_t kLongest = 100;
  const auto tag = std::ranges::find_if(definition.tags, [](const std::string& each) {
    return each != "L1" && each != "L2" && each != "Quant" && each != "FlashInfer-Bench" &&
           !each.starts_with("model:");
  });
  const bool uses_tag = !definition.has_family && tag != definition.tags.end();
  return (uses_tag ? Slug(*tag) : definition.family).substr(0, kLongest);
}

// Returns the value of every axis, given those of the variable ones. One may be derived from
// another that is derived, and that comes after it.
std::map<std::string, int64_t> AllAxes(const trace::Definition& definition,
                                       std::map<std::string, int64_t> values) {
  python::Scope scope;
  for (const trace::Definition::Axis& axis : definition.axes) {
    if (axis.value) values[Identifier(axis.name)] = *axis.value;
  }
  // The first pass only gives the scope what is known.
  for (size_t pass = 0, known = 0; std::exchange(known, values.size()) != values.size() || pass < 2;
       ++pass) {
    for (const trace::Definition::Axis& axis : definition.axes) {
      const std::string name = Identifier(axis.name);
      if (axis.expression && !values.contains(name)) {
        const auto lines = python::Tokenize(Trim(*axis.expression));
        const python::Constant result =
            lines.empty() ? python::Constant() : scope.Evaluate(lines[0].tokens);
        const bool is_size = result.type == python::Constant::Type::kNumber &&
                             result.numbers[0].value >= 0 &&
                             result.numbers[0].value <= kLargestInteger;
        if (is_size) values[name] = result.numbers[0].value;
      }
      if (!values.contains(name)) continue;
      scope.Set(axis.name, {python::Constant::Type::kNumber, {{1.0 * values[name], true}}});
    }
  }
  return values;
}

void AddTensors(const trace::Definition& definition, const Json& inputs, WorkloadSpec& spec) {
  const std::map<std::string, int64_t> axes = AllAxes(definition, spec.axes);
  for (const auto& [name, shape, dtype] : definition.inputs) {
    const Json& input = MemberOrNull(inputs, name);
    const std::optional<std::string> type = TextMember(input, "type");
    if (type == "scalar" && MemberOrNull(input, "value").is_number()) {
      spec.scalars[ArgumentName(name)] = {dtype, NumberMember(input, "value").value()};
      continue;
    }
    if (shape.empty()) continue;
    WorkloadSpec::Tensor& tensor = spec.tensors[ArgumentName(name)] = {.dtype = dtype};
    if (type) tensor.generator = type == kStoredGenerator ? kStoredGenerator : "random";
    for (const auto& size : shape) {
      const auto* axis = std::get_if<std::string>(&size);
      if (axis != nullptr && !axes.contains(Identifier(*axis))) {
        throw Error("its workload gives no value for the axis {} of {}", *axis, definition.name);
      }
      tensor.shape.push_back(axis != nullptr ? axes.at(Identifier(*axis))
                                             : std::get<int64_t>(size));
    }
  }
}

// Files go by their names alone, since a data set may lie anywhere.
std::optional<Digest> DigestOfData(const Json& inputs, bool with_switches) {
  Json data = Json::object();
  for (const auto& [name, input] : inputs.items()) {
    const Json& value = MemberOrNull(input, "value");
    if (with_switches && value.is_boolean()) data[name] = value;
    if (const auto path = TextMember(input, "path")) {
      data[name] =
          path->substr(path->rfind('/') + 1) + ':' + TextMember(input, "tensor_key").value_or("");
    }
  }
  return data.empty() ? std::nullopt : std::optional(Digest::Of(CanonicalJson(data)));
}

std::vector<std::string> Sorted(const std::set<std::string>& words) {
  return {words.begin(), words.end()};
}

void SetSupport(const Json& solution, const trace::Definition& definition,
                ImplementationSpec& spec) {
  std::set<std::string> architectures, products, dtypes;
  for (const Json& target : MemberOrNull(MemberOrNull(solution, "spec"), "target_hardware")) {
    if (!target.is_string() || target == "LOCAL") continue;
    const Hardware hardware = TracedHardware(target);
    architectures.insert(hardware.architecture);
    products.insert(hardware.product);
  }
  if (architectures.empty()) architectures = {"unknown"};
  for (const trace::Definition::Argument& input : definition.inputs) dtypes.insert(input.dtype);
  spec.supported_architectures = Sorted(architectures);
  spec.products_tested = Sorted(products);
  spec.supported_dtypes = Sorted(dtypes);
}

// Returns the file of the entry point, or else the first.
std::optional<SourceFile> EntryFileOf(const Json& solution, const std::string& path) {
  std::optional<SourceFile> found;
  for (const Json& source : MemberOrNull(solution, "sources")) {
    const std::optional<std::string> own = TextMember(source, "path");
    if (own && (!found || own == path)) found = {*own, TextMember(source, "content").value_or("")};
  }
  return found;
}

}  // namespace

const TraceHarness& FlashInferHarness() {
  static const TraceHarness kHarness = MakeHarness(
      "flashinfer-bench", "FlashInfer-Bench", "https://github.com/flashinfer-ai/flashinfer-bench");
  return kHarness;
}

const TraceHarness& SolHarness() {
  static const TraceHarness kHarness =
      MakeHarness("sol-execbench", "SOL-ExecBench", "https://github.com/nvidia/sol-execbench");
  return kHarness;
}

Record TracedOperation(const trace::Definition& definition, const std::optional<Digest>& code) {
  OperationSpec spec = trace::SignatureOf(definition);
  spec.family = FamilyOf(definition);
  spec.reference_language = "python";
  if (code) spec.reference = ArtifactReference::To(*code);
  for (const trace::Definition::Axis& axis : definition.axes) {
    if (axis.expression) spec.axes[Identifier(axis.name)].expression = Lower(*axis.expression);
  }
  for (const auto& [given, recorded] :
       {std::pair(&definition.inputs, &spec.inputs), {&definition.outputs, &spec.outputs}}) {
    for (size_t i = 0; i < given->size(); ++i) {
      (*recorded)[i].name = ArgumentName((*given)[i].name);
      if ((*given)[i].shape.empty()) (*recorded)[i].shape.clear();
    }
  }
  return ConformingRecord(Metadata::Titled(definition.name), spec);
}

Record TracedWorkload(const Json& workload, const trace::Definition* definition,
                      const Record& operation, bool is_published) {
  const Json& tolerance = MemberOrNull(workload, "tolerance");
  WorkloadSpec spec{.operation = operation.digest,
                    .correctness = {kTraceComparator, NumberMember(tolerance, "max_atol"),
                                    NumberMember(tolerance, "max_rtol")}};
  std::vector<std::string> names, sizes;
  for (const auto& [name, value] : MemberOrNull(workload, "axes").items()) {
    const double size = value.is_number() ? value.get<double>() : NAN;
    if (size < 0 || !IsExactInteger(size)) {
      throw Error("its axis {} is {}; it must be a whole number", name,
                  Shorten(CompactJson(value), 40));
    }
    if (!spec.axes.emplace(Identifier(name), size).second) {
      throw Error("its axis {} differs from another only in its case or punctuation", name);
    }
    names.push_back(name);
    sizes.push_back(fmt::format("{}={}", name, size));
  }
  const Json& inputs = MemberOrNull(workload, "inputs");
  if (definition != nullptr) AddTensors(*definition, inputs, spec);
  for (const auto& [name, input] : inputs.items()) {
    const Json& value = MemberOrNull(input, "value");
    if (definition != nullptr || !(value.is_number() || value.is_boolean())) continue;
    spec.scalars[ArgumentName(name)] =
        WorkloadSpec::Scalar::Of(value.is_number() ? value.get<double>() : value == true);
  }
  Metadata metadata = Metadata::Titled(TitleOf(operation) + ' ' + Join(sizes, " "));
  if (!names.empty()) metadata.labels[kAxisNamesLabel] = Shorten(Join(names, " "), kLongestName);
  if (const auto data = DigestOfData(inputs, definition != nullptr); data && !is_published) {
    spec.scalars["data_" + data->Short()] = {"bool", 1};
    metadata.labels[kSettingsLabel] = "data = " + data->Short();
  }
  return ConformingRecord(metadata, spec);
}

Record TracedEnvironment(const Json& environment, const std::optional<std::string>& host) {
  const std::string name =
      TextMember(environment, "hardware").value_or(TextMember(environment, "device").value_or(""));
  EnvironmentSpec spec{TracedHardware(name.empty() ? "unknown" : name)};
  for (const auto& [library, given] : MemberOrNull(environment, "libs").items()) {
    if (given.is_null() || given == "") continue;
    const std::string version = PlainText(given);
    if (library == "cuda") {
      spec.cuda_toolkit = version;
    } else if (library == "torch") {
      std::tie(spec.framework, spec.framework_version) = std::pair("pytorch", version);
    } else {
      spec.libraries[Identifier(library)] = version;
    }
  }
  if (host) spec.variables[kHostVariable] = *host;
  return ConformingRecord(Metadata::Titled(spec.hardware.product + " (trace-reported software)"),
                          spec);
}

Implementation PublishedSolution(const Json& solution, const std::string& revision,
                                 const trace::Definition& definition, const Record& operation,
                                 std::optional<std::string_view> text) {
  const std::string name = TextMember(solution, "name").value_or("");
  const std::string entry = TextMember(MemberOrNull(solution, "spec"), "entry_point").value_or("");
  const std::string language =
      TextMember(MemberOrNull(solution, "spec"), "language").value_or("unknown");
  const size_t colons = entry.find("::");
  ImplementationSpec spec{.operation = operation.digest,
                          .language = language == "cuda_cpp" ? "cuda" : Identifier(language),
                          .repository = kDataset,
                          .commit = revision,
                          .declared_license = "Apache-2.0",
                          .concluded_license = "Apache-2.0"};
  if (colons != entry.npos && colons + 2 < entry.size()) spec.symbol = entry.substr(colons + 2);
  SetSupport(solution, definition, spec);
  std::vector<SourceFile> files;
  if (const std::optional<SourceFile> file = EntryFileOf(solution, entry.substr(0, colons))) {
    spec.path = file->path;
    if (!file->content.empty()) {
      spec.source = ImplementationSpec::SourceReference::To(files = {*file});
    }
  }
  if (text) spec.tree = Digest::Of(*text);

  std::string author(Trim(TextMember(solution, "author").value_or("")));
  if (author.empty()) author = "unknown";
  const ProjectSpec project{author == "baseline" ? "FlashInfer-Bench baselines" : author, kDataset};
  return {ConformingRecord(Metadata::Titled(name), spec),
          ConformingRecord({Slug("flashinfer-" + author)}, project), files};
}

}  // namespace kerneldb
