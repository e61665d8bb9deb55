#include "db/import/manifest/schemas.h"

namespace kerneldb::manifest {
namespace {

// Shared by several kinds.

constexpr std::string_view kAlphanumerics = "abcdefghijklmnopqrstuvwxyz0123456789";
constexpr Shape kName =
    Text(kLongestName, {kAlphanumerics, "abcdefghijklmnopqrstuvwxyz0123456789._-",
                        "a lower-case letter or digit, then those, dots, _ and -"});
constexpr Shape kSlug = Text(100, {kAlphanumerics, "abcdefghijklmnopqrstuvwxyz0123456789-",
                                   "a lower-case letter or digit, then those and -"});
constexpr Shape kUrl = Text(2000);
constexpr Shape kCommit{.type = Shape::Type::kCommit};
constexpr Shape kDuration{.type = Shape::Type::kDuration};
constexpr Shape kCount{.type = Shape::Type::kInteger, .least = 1, .most = kLargestInteger};
constexpr Shape kMagnitude{.type = Shape::Type::kNumber, .least = 0};
constexpr Shape kRatio{.type = Shape::Type::kNumber, .least = 0, .most = 1};
constexpr Shape kWatts{.type = Shape::Type::kNumber, .least = std::numeric_limits<double>::min()};
constexpr Field kArtifact[] = {{"uri", kUrl, kRequired}, {"digest", kDigest, kRequired}};

constexpr Field kAuthor[] = {{"name", Text(200)}, {"github", Text(100)}};
constexpr Field kSourceRef[] = {{"url", kUrl, kRequired}};
constexpr Field kMetadata[] = {
    {"name", kName, kRequired},         {"title", Text(kLongestName)},
    {"description", Text(2000)},        {"labels", Map(Text(200))},
    {"authors", List(Object(kAuthor))}, {"sourceRefs", List(Object(kSourceRef))}};

// SoftwareProject

constexpr Field kProjectHost[] = {{"kind", Choice("github huggingface gitlab other"), kRequired},
                                  {"id", Text(200), kRequired}};
constexpr Field kPackage[] = {{"ecosystem", kToken, kRequired}, {"name", Text(200), kRequired}};
constexpr Field kProjectSpec[] = {{"name", Text(kLongestName), kRequired},
                                  {"kind", Choice("library individual vendor")},
                                  {"repository", kUrl},
                                  {"homepage", kUrl},
                                  {"host", Object(kProjectHost)},
                                  {"packages", List(Object(kPackage))}};

// OperationSpec

constexpr std::string_view kArithmetic = "abcdefghijklmnopqrstuvwxyz0123456789_+-*%/() ";
constexpr Field kAxis[] = {
    {"role", Choice("variable constant derived"), kRequired},
    {"type", Choice("integer"), kRequired},
    {"value", kInteger},
    {"minimum", kInteger},
    {"maximum", kInteger},
    {"expression", Text(200, {kArithmetic, kArithmetic, "arithmetic on axes and integers"})}};
constexpr Field kTensorArgument[] = {
    {"shape", FilledList({.type = Shape::Type::kDimension}), kRequired},
    {"dtype", kToken, kRequired},
    {"layout", Choice("row_major col_major contiguous strided")}};
constexpr Field kScalarArgument[] = {{"dtype", kToken, kRequired}};
constexpr Field kArgument[] = {{"name", kToken, kRequired},
                               {"tensor", Object(kTensorArgument)},
                               {"scalar", Object(kScalarArgument)}};
constexpr Field kSemantics[] = {
    {"expression", Text(2000)},
    {"mutation", Choice("none in_place destination"), kRequired},
    {"determinism", Choice("deterministic nondeterministic unspecified"), kRequired}};
constexpr Field kReference[] = {{"language", kToken, kRequired}, {"artifact", Object(kArtifact)}};
constexpr Field kOperationSpec[] = {{"family", kSlug, kRequired},
                                    {"axes", Map(Object(kAxis)), kRequired},
                                    {"inputs", FilledList(Object(kArgument)), kRequired},
                                    {"outputs", FilledList(Object(kArgument)), kRequired},
                                    {"semantics", Object(kSemantics), kRequired},
                                    {"reference", Object(kReference)}};

// WorkloadCase

constexpr Field kTensorData[] = {{"generator", kToken, kRequired},
                                 {"seed", kSize},
                                 {"parameters", Map(kNumber)},
                                 {"artifact", Object(kArtifact)}};
constexpr Field kTensor[] = {{"shape", FilledList(kSize), kRequired},
                             {"dtype", kToken, kRequired},
                             {"strides", List(kInteger)},
                             {"alignmentBytes", kCount},
                             {"data", Object(kTensorData)}};
constexpr Field kScalar[] = {{"dtype", kToken, kRequired}, {"value", kNumber, kRequired}};
constexpr Shape kSpecialValuePolicy = Choice("reject exact_match ignore");
constexpr Field kCasePolicy[] = {
    {"comparator", kToken, kRequired},  {"maxAbsoluteError", kMagnitude},
    {"maxRelativeError", kMagnitude},   {"requiredMatchedRatio", kRatio},
    {"nanPolicy", kSpecialValuePolicy}, {"infinityPolicy", kSpecialValuePolicy}};
constexpr Field kWorkloadSpec[] = {{"operationSpecDigest", kDigest, kRequired},
                                   {"axes", Map(kInteger), kRequired},
                                   {"tensors", Map(Object(kTensor)), kRequired},
                                   {"scalars", Map(Object(kScalar))},
                                   {"correctness", Object(kCasePolicy), kRequired}};

// WorkloadSuite

constexpr Field kSuiteCase[] = {{"externalId", Text(200), kRequired},
                                {"axes", Map(kInteger), kRequired}};
constexpr Field kSuitePolicy[] = {{"comparator", kToken, kRequired}, {"description", Text(500)}};
constexpr Field kAggregation[] = {{"metric", kToken, kRequired}, {"statistic", kToken, kRequired}};
constexpr Field kSuiteSpec[] = {{"operationSpecDigest", kDigest, kRequired},
                                {"cases", FilledList(Object(kSuiteCase)), kRequired},
                                {"correctness", Object(kSuitePolicy), kRequired},
                                {"aggregation", Object(kAggregation), kRequired}};

// ImplementationRevision

constexpr Field kRevision[] = {
    {"repository", kUrl}, {"commit", kCommit}, {"version", Text(100)}, {"treeDigest", kDigest}};
constexpr Field kImplemented[] = {{"specDigest", kDigest, kRequired}};
constexpr Field kCallable[] = {{"language", kToken, kRequired},
                               {"path", Text(500)},
                               {"symbol", Text(200)},
                               {"interface", kToken}};
constexpr Field kSupport[] = {{"hardwareArchitectures", Set(kToken), kRequired},
                              {"productsTested", Set(Text(100))},
                              {"axes", Set(Text(200))},
                              {"dtypes", Set(kToken), kRequired},
                              {"layouts", Set(Text(50))}};
constexpr Field kSource[] = {
    {"contentDigest", kDigest, kRequired}, {"fileName", Text(200)}, {"sizeBytes", kCount}};
constexpr Field kInstall[] = {{"kind", Choice("git pip package container source"), kRequired},
                              {"repository", kUrl},
                              {"commit", kCommit},
                              {"package", Text(200)},
                              {"version", Text(100)},
                              {"command", Text(1000)}};
constexpr Field kBuildVariant[] = {{"name", kName, kRequired},
                                   {"install", Object(kInstall), kRequired},
                                   {"requirements", Map(Text(200))}};
constexpr Field kLicenseEvidence[] = {{"path", Text(500), kRequired}, {"digest", kDigest}};
constexpr Field kLicensing[] = {
    {"declared", Text(200)}, {"concluded", Text(200)}, {"evidence", Object(kLicenseEvidence)}};
constexpr Field kImplementationSpec[] = {{"projectRevision", Object(kRevision), kRequired},
                                         {"operation", Object(kImplemented), kRequired},
                                         {"callable", Object(kCallable), kRequired},
                                         {"support", Object(kSupport), kRequired},
                                         {"source", Object(kSource)},
                                         {"buildVariants", List(Object(kBuildVariant))},
                                         {"licensing", Object(kLicensing), kRequired}};

// BenchmarkProtocol

constexpr Field kHarness[] = {{"name", Text(200), kRequired},
                              {"version", Text(100)},
                              {"repository", kUrl},
                              {"commit", kCommit}};
constexpr Field kMethod[] = {{"timer", kToken, kRequired},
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
constexpr Field kChecking[] = {{"reference", Text(500), kRequired},
                               {"comparator", kToken, kRequired}};
constexpr Field kDevicePolicy[] = {
    {"clocksLocked", kBoolean}, {"powerLimitWatts", kWatts}, {"persistenceMode", kBoolean}};
constexpr Field kComparability[] = {{"family", kToken, kRequired}, {"notes", Text(1000)}};
constexpr Field kProtocolSpec[] = {{"harness", Object(kHarness), kRequired},
                                   {"measurement", Object(kMethod), kRequired},
                                   {"correctness", Object(kChecking)},
                                   {"devicePolicy", Object(kDevicePolicy)},
                                   {"comparability", Object(kComparability)}};

// ExecutionEnvironment

constexpr Field kHardware[] = {{"vendor", kToken, kRequired},
                               {"product", Text(200), kRequired},
                               {"architecture", kToken, kRequired},
                               {"formFactor", Text(100)},
                               {"memoryBytes", kCount},
                               {"count", kCount},
                               {"interconnect", Text(200)}};
constexpr Field kFramework[] = {{"name", kToken, kRequired}, {"version", Text(100), kRequired}};
constexpr Field kSoftware[] = {{"operatingSystem", Text(200)}, {"kernel", Text(200)},
                               {"driver", Text(100)},          {"cudaToolkit", Text(100)},
                               {"compiler", Text(200)},        {"framework", Object(kFramework)},
                               {"libraries", Map(Text(100))}};
constexpr Field kSettings[] = {
    {"clocksLocked", kBoolean},
    {"powerLimitWatts", kWatts},
    {"persistenceMode", kBoolean},
    {"eccEnabled", kBoolean},
    {"environmentVariables", Several(Shape::Many::kMapOfNames, Text(500))}};
constexpr Field kEnvironmentSpec[] = {{"hardware", Object(kHardware), kRequired},
                                      {"software", Object(kSoftware), kRequired},
                                      {"settings", Object(kSettings)},
                                      {"imageDigest", kDigest}};

// BenchmarkRun

constexpr Field kErrors[] = {{"comparator", kToken, kRequired},
                             {"maximumAbsoluteError", kMagnitude},
                             {"maximumRelativeError", kMagnitude},
                             {"matchedRatio", kRatio}};
constexpr Field kLatency[] = {
    {"median", kDuration},  {"mean", kDuration},
    {"p05", kDuration},     {"p95", kDuration},
    {"minimum", kDuration}, {"maximum", kDuration},
    {"mad", kDuration},     {"confidence95", Several(Shape::Many::kPair, kDuration)}};
constexpr Field kTiming[] = {{"primaryStatistic", kToken, kRequired},
                             {"samples", kCount},
                             {"latencyNs", Object(kLatency), kRequired},
                             {"rawSamples", Object(kArtifact)}};
constexpr Field kMeasurement[] = {{"metric", kToken, kRequired},
                                  {"unit", kToken, kRequired},
                                  {"statistic", kToken, kRequired},
                                  {"value", kNumber, kRequired},
                                  {"sampleCount", kCount}};
constexpr Field kSourceNative[] = {{"source", kSlug, kRequired},
                                   {"benchmark", Text(200)},
                                   {"externalId", Text(500)},
                                   {"metrics", Map(kNumber)}};
constexpr Field kHarnessUsed[] = {{"repository", kUrl, kRequired}, {"commit", kCommit, kRequired}};
constexpr Field kEvidence[] = {{"logs", Object(kArtifact)},
                               {"rawSamples", Object(kArtifact)},
                               {"harness", Object(kHarnessUsed)}};
constexpr Field kRunSpec[] = {{"implementationDigest", kDigest, kRequired},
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
constexpr std::span<const Field> kSpecs[] = {
    kProjectSpec,        kOperationSpec, kWorkloadSpec,    kSuiteSpec,
    kImplementationSpec, kProtocolSpec,  kEnvironmentSpec, kRunSpec};

}  // namespace

Shape MetadataShape() { return Object(kMetadata); }

Shape SpecShape(Kind kind) { return Object(kSpecs[static_cast<size_t>(kind)]); }

}  // namespace kerneldb::manifest
