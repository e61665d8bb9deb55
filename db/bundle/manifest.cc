#include "db/bundle/manifest.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "db/model/canonical_json.h"

namespace kerneldb::bundle {
namespace {

// Shared by several kinds.

constexpr std::string_view kAlphanumerics = "abcdefghijklmnopqrstuvwxyz0123456789";
constexpr Schema kName =
    Text(kLongestName, {kAlphanumerics, "abcdefghijklmnopqrstuvwxyz0123456789._-",
                        "a lower-case letter or digit, then those, dots, _ and -"});
constexpr Schema kSlug = Text(100, {kAlphanumerics, "abcdefghijklmnopqrstuvwxyz0123456789-",
                                    "a lower-case letter or digit, then those and -"});
constexpr Schema kUrl = Text(2000);
constexpr Schema kCommit{.type = Schema::Type::kCommit};
constexpr Schema kDuration{.type = Schema::Type::kDuration};
constexpr Schema kCount{.type = Schema::Type::kInteger, .least = 1, .most = kLargestInteger};
constexpr Schema kMagnitude{.type = Schema::Type::kNumber, .least = 0};
constexpr Schema kRatio{.type = Schema::Type::kNumber, .least = 0, .most = 1};
constexpr Schema kWatts{.type = Schema::Type::kNumber, .least = std::numeric_limits<double>::min()};
constexpr FieldSchema kArtifact[] = {{"uri", kUrl, kRequired}, {"digest", kDigest, kRequired}};

constexpr FieldSchema kAuthor[] = {{"name", Text(200)}, {"github", Text(100)}};
constexpr FieldSchema kSourceRef[] = {{"url", kUrl, kRequired}};
constexpr FieldSchema kMetadata[] = {
    {"name", kName, kRequired},         {"title", Text(kLongestName)},
    {"description", Text(2000)},        {"labels", Map(Text(200))},
    {"authors", List(Object(kAuthor))}, {"sourceRefs", List(Object(kSourceRef))}};

// SoftwareProject

constexpr FieldSchema kProjectHost[] = {
    {"kind", Choice("github huggingface gitlab other"), kRequired}, {"id", Text(200), kRequired}};
constexpr FieldSchema kPackage[] = {{"ecosystem", kToken, kRequired},
                                    {"name", Text(200), kRequired}};
constexpr FieldSchema kProjectSpec[] = {{"name", Text(kLongestName), kRequired},
                                        {"kind", Choice("library individual vendor")},
                                        {"repository", kUrl},
                                        {"homepage", kUrl},
                                        {"host", Object(kProjectHost)},
                                        {"packages", List(Object(kPackage))}};

// OperationSpec

constexpr std::string_view kArithmetic = "abcdefghijklmnopqrstuvwxyz0123456789_+-*%/() ";
constexpr FieldSchema kAxis[] = {
    {"role", Choice("variable constant derived"), kRequired},
    {"type", Choice("integer"), kRequired},
    {"value", kInteger},
    {"minimum", kInteger},
    {"maximum", kInteger},
    {"expression", Text(200, {kArithmetic, kArithmetic, "arithmetic on axes and integers"})}};
constexpr FieldSchema kTensorArgument[] = {
    {"shape", FilledList({.type = Schema::Type::kDimension}), kRequired},
    {"dtype", kToken, kRequired},
    {"layout", Choice("row_major col_major contiguous strided")}};
constexpr FieldSchema kScalarArgument[] = {{"dtype", kToken, kRequired}};
constexpr FieldSchema kArgument[] = {{"name", kToken, kRequired},
                                     {"tensor", Object(kTensorArgument)},
                                     {"scalar", Object(kScalarArgument)}};
constexpr FieldSchema kSemantics[] = {
    {"expression", Text(kLongestExpression)},
    {"mutation", Choice("none in_place destination"), kRequired},
    {"determinism", Choice("deterministic nondeterministic unspecified"), kRequired}};
constexpr FieldSchema kReference[] = {{"language", kToken, kRequired},
                                      {"artifact", Object(kArtifact)}};
constexpr FieldSchema kOperationSpec[] = {{"family", kSlug, kRequired},
                                          {"axes", Map(Object(kAxis)), kRequired},
                                          {"inputs", FilledList(Object(kArgument)), kRequired},
                                          {"outputs", FilledList(Object(kArgument)), kRequired},
                                          {"semantics", Object(kSemantics), kRequired},
                                          {"reference", Object(kReference)}};

// WorkloadCase

constexpr FieldSchema kTensorData[] = {{"generator", kToken, kRequired},
                                       {"seed", kSize},
                                       {"parameters", Map(kNumber)},
                                       {"artifact", Object(kArtifact)}};
constexpr FieldSchema kTensor[] = {{"shape", FilledList(kSize), kRequired},
                                   {"dtype", kToken, kRequired},
                                   {"strides", List(kInteger)},
                                   {"alignmentBytes", kCount},
                                   {"data", Object(kTensorData)}};
constexpr FieldSchema kScalar[] = {{"dtype", kToken, kRequired}, {"value", kNumber, kRequired}};
constexpr Schema kSpecialValuePolicy = Choice("reject exact_match ignore");
constexpr FieldSchema kCasePolicy[] = {
    {"comparator", kToken, kRequired},  {"maxAbsoluteError", kMagnitude},
    {"maxRelativeError", kMagnitude},   {"requiredMatchedRatio", kRatio},
    {"nanPolicy", kSpecialValuePolicy}, {"infinityPolicy", kSpecialValuePolicy}};
constexpr FieldSchema kWorkloadSpec[] = {{"operationSpecDigest", kDigest, kRequired},
                                         {"axes", Map(kInteger), kRequired},
                                         {"tensors", Map(Object(kTensor)), kRequired},
                                         {"scalars", Map(Object(kScalar))},
                                         {"correctness", Object(kCasePolicy), kRequired}};

// WorkloadSuite

constexpr FieldSchema kSuiteCase[] = {{"externalId", Text(200), kRequired},
                                      {"axes", Map(kInteger), kRequired}};
constexpr FieldSchema kSuitePolicy[] = {{"comparator", kToken, kRequired},
                                        {"description", Text(500)}};
constexpr FieldSchema kAggregation[] = {{"metric", kToken, kRequired},
                                        {"statistic", kToken, kRequired}};
constexpr FieldSchema kSuiteSpec[] = {{"operationSpecDigest", kDigest, kRequired},
                                      {"cases", FilledList(Object(kSuiteCase)), kRequired},
                                      {"correctness", Object(kSuitePolicy), kRequired},
                                      {"aggregation", Object(kAggregation), kRequired}};

// ImplementationRevision

constexpr FieldSchema kRevision[] = {
    {"repository", kUrl}, {"commit", kCommit}, {"version", Text(100)}, {"treeDigest", kDigest}};
constexpr FieldSchema kImplemented[] = {{"specDigest", kDigest, kRequired}};
constexpr FieldSchema kCallable[] = {{"language", kToken, kRequired},
                                     {"path", Text(500)},
                                     {"symbol", Text(200)},
                                     {"interface", kToken}};
constexpr FieldSchema kSupport[] = {{"hardwareArchitectures", Set(kToken), kRequired},
                                    {"productsTested", Set(Text(100))},
                                    {"axes", Set(Text(200))},
                                    {"dtypes", Set(kToken), kRequired},
                                    {"layouts", Set(Text(50))}};
constexpr FieldSchema kSource[] = {
    {"contentDigest", kDigest, kRequired}, {"fileName", Text(200)}, {"sizeBytes", kCount}};
constexpr FieldSchema kInstall[] = {{"kind", Choice("git pip package container source"), kRequired},
                                    {"repository", kUrl},
                                    {"commit", kCommit},
                                    {"package", Text(200)},
                                    {"version", Text(100)},
                                    {"command", Text(1000)}};
constexpr FieldSchema kBuildVariant[] = {{"name", kName, kRequired},
                                         {"install", Object(kInstall), kRequired},
                                         {"requirements", Map(Text(200))}};
constexpr FieldSchema kLicenseEvidence[] = {{"path", Text(500), kRequired}, {"digest", kDigest}};
constexpr FieldSchema kLicensing[] = {
    {"declared", Text(200)}, {"concluded", Text(200)}, {"evidence", Object(kLicenseEvidence)}};
constexpr FieldSchema kImplementationSpec[] = {{"projectRevision", Object(kRevision), kRequired},
                                               {"operation", Object(kImplemented), kRequired},
                                               {"callable", Object(kCallable), kRequired},
                                               {"support", Object(kSupport), kRequired},
                                               {"source", Object(kSource)},
                                               {"buildVariants", List(Object(kBuildVariant))},
                                               {"licensing", Object(kLicensing), kRequired}};

// BenchmarkProtocol

constexpr FieldSchema kHarness[] = {{"name", Text(200), kRequired},
                                    {"version", Text(100)},
                                    {"repository", kUrl},
                                    {"commit", kCommit}};
constexpr FieldSchema kMethod[] = {{"timer", kToken, kRequired},
                                   {"synchronization", kToken},
                                   {"compileIncluded", kBoolean},
                                   {"setupIncluded", kBoolean},
                                   {"warmupIterations", kSize},
                                   {"warmupDuration", kDuration},
                                   {"measuredIterations", kCount},
                                   {"samples", kCount},
                                   {"inputRegeneration", kToken},
                                   {"outlierPolicy", Text(500)},
                                   {"primaryStatistic", kToken, kRequired}};
constexpr FieldSchema kChecking[] = {{"reference", Text(500), kRequired},
                                     {"comparator", kToken, kRequired}};
constexpr FieldSchema kDevicePolicy[] = {
    {"clocksLocked", kBoolean}, {"powerLimitWatts", kWatts}, {"persistenceMode", kBoolean}};
constexpr FieldSchema kComparability[] = {{"family", kToken, kRequired}, {"notes", Text(1000)}};
constexpr FieldSchema kProtocolSpec[] = {{"harness", Object(kHarness), kRequired},
                                         {"measurement", Object(kMethod), kRequired},
                                         {"correctness", Object(kChecking)},
                                         {"devicePolicy", Object(kDevicePolicy)},
                                         {"comparability", Object(kComparability)}};

// ExecutionEnvironment

constexpr FieldSchema kHardware[] = {{"vendor", kToken, kRequired},
                                     {"product", Text(200), kRequired},
                                     {"architecture", kToken, kRequired},
                                     {"formFactor", Text(100)},
                                     {"memoryBytes", kCount},
                                     {"count", kCount},
                                     {"interconnect", Text(200)}};
constexpr FieldSchema kFramework[] = {{"name", kToken, kRequired},
                                      {"version", Text(100), kRequired}};
constexpr FieldSchema kSoftware[] = {
    {"operatingSystem", Text(200)}, {"kernel", Text(200)},   {"driver", Text(100)},
    {"cudaToolkit", Text(100)},     {"compiler", Text(200)}, {"framework", Object(kFramework)},
    {"libraries", Map(Text(100))}};
constexpr FieldSchema kSettings[] = {
    {"clocksLocked", kBoolean},
    {"powerLimitWatts", kWatts},
    {"persistenceMode", kBoolean},
    {"eccEnabled", kBoolean},
    {"environmentVariables", Several(Schema::Many::kMapOfNames, Text(500))}};
constexpr FieldSchema kEnvironmentSpec[] = {{"hardware", Object(kHardware), kRequired},
                                            {"software", Object(kSoftware), kRequired},
                                            {"settings", Object(kSettings)},
                                            {"imageDigest", kDigest}};

// BenchmarkRun

constexpr FieldSchema kErrors[] = {{"comparator", kToken, kRequired},
                                   {"maximumAbsoluteError", kMagnitude},
                                   {"maximumRelativeError", kMagnitude},
                                   {"matchedRatio", kRatio}};
constexpr FieldSchema kLatency[] = {
    {"median", kDuration},  {"mean", kDuration},
    {"p05", kDuration},     {"p95", kDuration},
    {"minimum", kDuration}, {"maximum", kDuration},
    {"mad", kDuration},     {"confidence95", Several(Schema::Many::kPair, kDuration)}};
constexpr FieldSchema kTiming[] = {{"primaryStatistic", kToken, kRequired},
                                   {"samples", kCount},
                                   {"latencyNs", Object(kLatency), kRequired},
                                   {"rawSamples", Object(kArtifact)}};
constexpr FieldSchema kMeasurement[] = {{"metric", kToken, kRequired},
                                        {"unit", kToken, kRequired},
                                        {"statistic", kToken, kRequired},
                                        {"value", kNumber, kRequired},
                                        {"sampleCount", kCount}};
constexpr FieldSchema kSourceNative[] = {{"source", kSlug, kRequired},
                                         {"benchmark", Text(200)},
                                         {"externalId", Text(500)},
                                         {"metrics", Map(kNumber)}};
constexpr FieldSchema kHarnessUsed[] = {{"repository", kUrl, kRequired},
                                        {"commit", kCommit, kRequired}};
constexpr FieldSchema kEvidence[] = {{"logs", Object(kArtifact)},
                                     {"rawSamples", Object(kArtifact)},
                                     {"harness", Object(kHarnessUsed)}};
constexpr FieldSchema kRunSpec[] = {{"implementationDigest", kDigest, kRequired},
                                    {"workloadDigest", kDigest, kRequired},
                                    {"protocolDigest", kDigest, kRequired},
                                    {"environmentDigest", kDigest, kRequired},
                                    {"status", kToken, kRequired},  // One of StatusNames().
                                    {"correctness", Object(kErrors)},
                                    {"timing", Object(kTiming)},
                                    {"measurements", List(Object(kMeasurement))},
                                    {"sourceNative", Object(kSourceNative)},
                                    {"evidence", Object(kEvidence)},
                                    {"observedAt", kInstant, kRequired}};

// In the order of Kind.
constexpr std::span<const FieldSchema> kSpecs[] = {
    kProjectSpec,        kOperationSpec, kWorkloadSpec,    kSuiteSpec,
    kImplementationSpec, kProtocolSpec,  kEnvironmentSpec, kRunSpec};

}  // namespace

Schema MetadataSchema() { return Object(kMetadata); }

Schema SpecSchema(Kind kind) { return Object(kSpecs[static_cast<size_t>(kind)]); }

namespace {

Kind ConformManifest(Json& manifest, const Place& place, std::optional<Kind> wanted) {
  static constexpr FieldSchema kEnvelope[] = {{"apiVersion", Choice(kApiVersion), kRequired},
                                              {"kind", Text(100), kRequired},
                                              {"metadata", kAnything, kRequired},
                                              {"spec", kAnything, kRequired}};
  Conform(manifest, Object(kEnvelope), place);
  const std::string name = manifest["kind"];
  const std::optional<Kind> kind = ParseKind(name);
  const bool fits = kind == wanted || (kind == Kind::kWorkloadSuite && wanted == Kind::kWorkload);
  if (wanted && !fits) {
    Place(place, "kind").Refuse(fmt::format("expected {}, but found {}", KindName(*wanted), name));
  }
  if (!kind) {
    std::vector<std::string> kinds;
    for (int i = 0; i <= static_cast<int>(Kind::kRun); ++i) {
      kinds.emplace_back(KindName(static_cast<Kind>(i)));
    }
    Place(place, "kind").Refuse(fmt::format("{} is none of {}", name, Join(kinds, ", ")));
  }
  Conform(manifest["metadata"], MetadataSchema(), {place, "metadata"});
  Conform(manifest["spec"], SpecSchema(*kind), {place, "spec"});
  return *kind;
}

}  // namespace

Record ReadRecord(Json& manifest, const Place& place, std::optional<Kind> wanted) {
  const Kind kind = ConformManifest(manifest, place, wanted);
  return MakeRecord(kind, manifest["metadata"], manifest["spec"]);
}

Run ReadRun(Json& manifest, const Place& place) {
  ConformManifest(manifest, place, Kind::kRun);
  const Json& spec = manifest["spec"];
  if (const std::string status = spec["status"]; !ParseStatus(status)) {
    Place({place, "spec"}, "status")
        .Refuse(fmt::format("expected one of {}, but found {}", fmt::join(StatusNames(), ", "),
                            Shorten(status, 80)));
  }
  return {DecodeSpec<RunSpec>(spec), CanonicalJson(manifest["metadata"])};
}

void RefuseFutureRun(const RunSpec& spec, const Place& place) {
  if (!IsInFuture(spec.observed_at)) return;
  place.Refuse(
      fmt::format("it was observed in the future, at {}, and would displace every true run until "
                  "then; check the clocks",
                  FormatTime(spec.observed_at)));
}

}  // namespace kerneldb::bundle
