#include "db/model/specs.h"

#include "base/containers.h"
#include "base/json.h"
#include "db/model/codec.h"

namespace kerneldb {

constexpr std::string_view kStatusNames[] = {"passed",
                                             "incorrect_shape",
                                             "incorrect_dtype",
                                             "incorrect_numerical",
                                             "compile_error",
                                             "runtime_error",
                                             "timeout",
                                             "resource_exceeded",
                                             "invalid_reference",
                                             "policy_violation",
                                             "suspected_reward_hack",
                                             "incomplete_evidence",
                                             "revoked"};

// Each struct's members, by the names and in the order in which they are hashed.

void Members(auto& json, Metadata& metadata) {
  json.UnlessEmpty("labels", metadata.labels);
  json("name", metadata.name);
  json("title", metadata.title);
}

void Members(auto& json, ArtifactReference& artifact) {
  json("digest", artifact.digest);
  json("uri", artifact.uri);
}

void Members(auto& json, ProjectSpec& spec) {
  json("name", spec.name);
  json("repository", spec.repository);
}

void Members(auto& json, OperationSpec::Axis& axis) {
  json("expression", axis.expression);
  json("role", axis.role);
  json("type", axis.type);
  json("value", axis.value);
}

template <class Codec>
void Members(Codec& json, OperationSpec::Argument& argument) {
  json("name", argument.name);
  if (argument.shape.empty()) {
    json.Group("scalar", [&](auto& scalar) { scalar("dtype", argument.dtype); });
    if (!Codec::kDecodes) return;
  }
  json.Group("tensor", [&](auto& tensor) {
    tensor("dtype", argument.dtype);
    tensor("shape", argument.shape);
  });
}

void Members(auto& json, OperationSpec& spec) {
  json("axes", spec.axes);
  json("family", spec.family);
  json("inputs", spec.inputs);
  json("outputs", spec.outputs);
  json.GroupUnlessEmpty("reference", [&](auto& reference) {
    reference("artifact", spec.reference);
    reference("language", spec.reference_language);
  });
  json.Group("semantics", [&](auto& semantics) {
    semantics("determinism", spec.determinism);
    semantics("expression", spec.expression);
    semantics("mutation", spec.mutation);
  });
}

void Members(auto& json, CorrectnessPolicy& policy) {
  json("comparator", policy.comparator);
  json("description", policy.description);
  json("infinityPolicy", policy.infinity_policy);
  json("maxAbsoluteError", policy.maximum_absolute_error);
  json("maxRelativeError", policy.maximum_relative_error);
  json("nanPolicy", policy.nan_policy);
  json("requiredMatchedRatio", policy.required_matched_ratio);
}

void Members(auto& json, WorkloadSpec::Tensor& tensor) {
  json.GroupUnlessEmpty("data", [&](auto& data) {
    data("artifact", tensor.artifact);
    data("generator", tensor.generator);
  });
  json("dtype", tensor.dtype);
  json("shape", tensor.shape);
  json.UnlessEmpty("strides", tensor.strides);
}

void Members(auto& json, WorkloadSpec::Scalar& scalar) {
  json("dtype", scalar.dtype);
  json("value", scalar.value);
}

void Members(auto& json, WorkloadSpec::SuiteCase& member) {
  json("externalId", member.external_id);
}

void Members(auto& json, WorkloadSpec& spec) {
  json("axes", spec.axes);
  json.UnlessEmpty("cases", spec.cases);
  json("correctness", spec.correctness);
  json("operationSpecDigest", spec.operation);
  json.UnlessEmpty("scalars", spec.scalars);
  json("tensors", spec.tensors);
}

void Members(auto& json, ImplementationSpec::SourceReference& source) {
  json("contentDigest", source.digest);
  json("fileName", source.file_name);
  json("sizeBytes", source.size_bytes);
}

void Members(auto& json, ImplementationSpec::BuildVariant& variant) {
  json.Group("install", [&](auto& install) {
    install("command", variant.command);
    install("kind", variant.install_kind);
  });
  json("name", variant.name);
  json.UnlessEmpty("requirements", variant.requirements);
}

void Members(auto& json, ImplementationSpec& spec) {
  json.UnlessEmpty("buildVariants", spec.build_variants);
  json.Group("callable", [&](auto& callable) {
    callable("interface", spec.interface);
    callable("language", spec.language);
    callable("path", spec.path);
    callable("symbol", spec.symbol);
  });
  json.Group("licensing", [&](auto& licensing) {
    licensing("concluded", spec.concluded_license);
    licensing("declared", spec.declared_license);
  });
  json.Group("operation", [&](auto& operation) { operation("specDigest", spec.operation); });
  json.Group("projectRevision", [&](auto& revision) {
    revision("commit", spec.commit);
    revision("repository", spec.repository);
    revision("treeDigest", spec.tree);
    revision("version", spec.version);
  });
  json("source", spec.source);
  json.Group("support", [&](auto& support) {
    support("dtypes", spec.supported_dtypes);
    support("hardwareArchitectures", spec.supported_architectures);
    support("productsTested", spec.products_tested);
  });
}

void Members(auto& json, ProtocolSpec& spec) {
  json.GroupUnlessEmpty("comparability", [&](auto& comparability) {
    comparability("family", spec.family);
    comparability("notes", spec.notes);
  });
  json.GroupUnlessEmpty("correctness", [&](auto& correctness) {
    correctness("comparator", spec.comparator);
    correctness("reference", spec.reference);
  });
  json.Group("harness", [&](auto& harness) {
    harness("name", spec.harness);
    harness("repository", spec.harness_repository);
  });
  json.Group("measurement", [&](auto& measurement) {
    measurement("compileIncluded", spec.compile_included);
    measurement("inputRegeneration", spec.input_regeneration);
    measurement("measuredIterations", spec.measured_iterations);
    measurement("primaryStatistic", spec.primary_statistic);
    measurement("samples", spec.samples);
    measurement("setupIncluded", spec.setup_included);
    measurement("timer", spec.timer);
    measurement("warmupIterations", spec.warmup_iterations);
  });
}

void Members(auto& json, EnvironmentSpec& spec) {
  json.Group("hardware", [&](auto& hardware) {
    hardware("architecture", spec.hardware.architecture);
    hardware("formFactor", spec.hardware.form_factor);
    hardware("memoryBytes", spec.memory_bytes);
    hardware("product", spec.hardware.product);
    hardware("vendor", spec.hardware.vendor);
  });
  json.GroupUnlessEmpty("settings", [&](auto& settings) {
    settings.UnlessEmpty("environmentVariables", spec.variables);
    settings("powerLimitWatts", spec.power_limit_watts);
  });
  json.Group("software", [&](auto& software) {
    software("cudaToolkit", spec.cuda_toolkit);
    software("driver", spec.driver);
    software.GroupUnlessEmpty("framework", [&](auto& framework) {
      framework("name", spec.framework);
      framework("version", spec.framework_version);
    });
    software("kernel", spec.kernel);
    software.UnlessEmpty("libraries", spec.libraries);
    software("operatingSystem", spec.operating_system);
  });
}

void Members(auto& json, Correctness& correctness) {
  json("comparator", correctness.comparator);
  json("matchedRatio", correctness.matched_ratio);
  json("maximumAbsoluteError", correctness.maximum_absolute_error);
  json("maximumRelativeError", correctness.maximum_relative_error);
}

void Members(auto& json, Timing& timing) {
  json.Group("latencyNs", [&](auto& latency) {
    latency("confidence95", timing.confidence95);
    latency("mad", timing.mad);
    latency("maximum", timing.maximum);
    latency("mean", timing.mean);
    latency("median", timing.median);
    latency("minimum", timing.minimum);
    latency("p05", timing.p05);
    latency("p95", timing.p95);
  });
  json("primaryStatistic", timing.primary_statistic);
  json("rawSamples", timing.raw_samples);
  json("samples", timing.samples);
}

void Members(auto& json, Measurement& measurement) {
  json("metric", measurement.metric);
  json("sampleCount", measurement.sample_count);
  json("statistic", measurement.statistic);
  json("unit", measurement.unit);
  json("value", measurement.value);
}

void Members(auto& json, SourceNative& native) {
  json("benchmark", native.benchmark);
  json("externalId", native.external_id);
  json("metrics", native.metrics);
  json("source", native.source);
}

void Members(auto& json, Evidence& evidence) {
  json.GroupUnlessEmpty("harness", [&](auto& harness) {
    harness("commit", evidence.harness_commit);
    harness("repository", evidence.harness_repository);
  });
  json("logs", evidence.logs);
  json("rawSamples", evidence.raw_samples);
}

template <class Codec>
void Members(Codec& json, RunSpec& spec) {
  json("correctness", spec.correctness);
  json("environmentDigest", spec.environment);
  json("evidence", spec.evidence);
  json("implementationDigest", spec.implementation);
  json("measurements", spec.measurements);
  if constexpr (Codec::kDecodes) {
    json("observedAt", spec.observed_at);
    json("observedAt", spec.observed_at_text);
    if (spec.observed_at_text == FormatTime(spec.observed_at)) spec.observed_at_text.reset();
  } else {
    json("observedAt", spec.observed_at_text.value_or(FormatTime(spec.observed_at)));
  }
  json("protocolDigest", spec.protocol);
  json("sourceNative", spec.source_native);
  json.Named("status", spec.status, kStatusNames);
  json("timing", spec.timing);
  json("workloadDigest", spec.workload);
}

template <class Spec>
std::string CanonicalSpec(const Spec& spec) {
  return Encode(spec);
}

template <class Spec>
Spec DecodeSpec(const Json& json) {
  return Decode<Spec>(json, "a record");
}

template <class Spec>
Spec ParseSpec(std::string_view text) {
  return DecodeSpec<Spec>(TryParseJson(text));
}

#define KERNELDB_SPEC(Spec)                        \
  template std::string CanonicalSpec(const Spec&); \
  template Spec DecodeSpec<Spec>(const Json&);     \
  template Spec ParseSpec<Spec>(std::string_view)

KERNELDB_SPEC(Metadata);
KERNELDB_SPEC(ProjectSpec);
KERNELDB_SPEC(OperationSpec);
KERNELDB_SPEC(CorrectnessPolicy);
KERNELDB_SPEC(WorkloadSpec);
KERNELDB_SPEC(ImplementationSpec);
KERNELDB_SPEC(ProtocolSpec);
KERNELDB_SPEC(EnvironmentSpec);
KERNELDB_SPEC(RunSpec);

Metadata Metadata::Titled(std::string_view title) {
  return {Slug(title), Shorten(ValidUtf8(title), kLongestName)};
}

WorkloadSpec::Scalar WorkloadSpec::Scalar::Of(double value) {
  return {value == std::trunc(value) ? "int32" : "fp32", value};
}

ImplementationSpec::SourceReference ImplementationSpec::SourceReference::To(
    std::span<const SourceFile> files) {
  const auto& [path, content] = files.front();
  // The schema has no size below 1.
  return {SourceDigest(files), path,
          content.empty() ? std::nullopt : std::optional(std::ssize(content))};
}

std::optional<std::string> EnvironmentSpec::Variable(const std::string& name) const {
  const auto found = variables.find(name);
  return found == variables.end() ? std::nullopt : std::optional(found->second);
}

std::span<const std::string_view> StatusNames() { return kStatusNames; }

std::string_view StatusName(Status status) { return kStatusNames[static_cast<size_t>(status)]; }

std::optional<Status> ParseStatus(std::string_view name) {
  return EnumNamed<Status>(kStatusNames, name);
}

int64_t RoundNanoseconds(double nanoseconds) { return std::llround(nanoseconds); }

Record MakeProject(std::string_view name) {
  // A project is known by its slug, which has no room for letters outside ASCII.
  std::string slug = Slug(name);
  if (Fold(slug) != Fold(name)) slug = Slug(Digest::Of(name).Short() + '-' + slug);
  return MakeRecord({slug}, ProjectSpec{Shorten(name, kLongestName)});
}

}  // namespace kerneldb
