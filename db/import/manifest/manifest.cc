#include "db/import/manifest/manifest.h"

#include <nlohmann/json.hpp>

#include "db/import/importer.h"
#include "db/import/manifest/members.h"
#include "db/import/manifest/schemas.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb::manifest {
namespace {

Kind ConformManifest(Json& manifest, const Place& place, std::optional<Kind> wanted) {
  static constexpr Field kEnvelope[] = {{"apiVersion", Choice(kApiVersion), kRequired},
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
  Conform(manifest["metadata"], MetadataShape(), {place, "metadata"});
  Conform(manifest["spec"], SpecShape(*kind), {place, "spec"});
  return *kind;
}

std::optional<ArtifactReference> ArtifactAt(const Json& object, const char* key) {
  const Json* artifact = Find(object, key);
  if (artifact == nullptr) return std::nullopt;
  return ArtifactReference{artifact->at("uri"), *DigestAt(*artifact, "digest")};
}

Timing ReadTiming(const Json& json) {
  const Json& latency = json.at("latencyNs");
  return {.primary_statistic = json.at("primaryStatistic"),
          .samples = At<int64_t>(json, "samples"),
          .median = At<int64_t>(latency, "median"),
          .mean = At<int64_t>(latency, "mean"),
          .p05 = At<int64_t>(latency, "p05"),
          .p95 = At<int64_t>(latency, "p95"),
          .minimum = At<int64_t>(latency, "minimum"),
          .maximum = At<int64_t>(latency, "maximum"),
          .mad = At<int64_t>(latency, "mad"),
          .confidence95 = At<std::array<int64_t, 2>>(latency, "confidence95"),
          .raw_samples = ArtifactAt(json, "rawSamples")};
}

Evidence ReadEvidence(const Json& json) {
  Evidence evidence{ArtifactAt(json, "logs"), ArtifactAt(json, "rawSamples")};
  if (const Json* harness = Find(json, "harness")) {
    evidence.harness_repository = At<std::string>(*harness, "repository");
    evidence.harness_commit = At<std::string>(*harness, "commit");
  }
  return evidence;
}

Status ReadStatus(const std::string& name, const Place& place) {
  if (const std::optional<Status> status = ParseStatus(name)) return *status;
  place.Refuse(fmt::format("expected one of {}, but found {}", Join(StatusNames(), ", "),
                           Shorten(name, 80)));
}

RunSpec ReadRunSpec(const Json& json, const Place& place) {
  RunSpec spec{*DigestAt(json, "implementationDigest"), *DigestAt(json, "workloadDigest"),
               *DigestAt(json, "protocolDigest"), *DigestAt(json, "environmentDigest"),
               ReadStatus(json.at("status"), {place, "status"})};
  if (const Json* found = Find(json, "correctness")) {
    spec.correctness = {found->at("comparator"), At<double>(*found, "maximumAbsoluteError"),
                        At<double>(*found, "maximumRelativeError"),
                        At<double>(*found, "matchedRatio")};
  }
  if (const Json* found = Find(json, "timing")) spec.timing = ReadTiming(*found);
  if (const Json* found = Find(json, "measurements")) {
    spec.measurements.emplace();
    for (const Json& m : *found) {
      spec.measurements->push_back({m.at("metric"), m.at("unit"), m.at("statistic"), m.at("value"),
                                    At<int64_t>(m, "sampleCount")});
    }
  }
  if (const Json* found = Find(json, "sourceNative")) {
    spec.source_native = {found->at("source"), At<std::string>(*found, "benchmark"),
                          At<std::string>(*found, "externalId"),
                          At<std::map<std::string, double>>(*found, "metrics")};
  }
  if (const Json* found = Find(json, "evidence")) spec.evidence = ReadEvidence(*found);

  const std::string observed_at = json.at("observedAt");
  spec.observed_at = *ParseTime(observed_at);
  if (observed_at != FormatTime(spec.observed_at)) spec.observed_at_text = observed_at;
  return spec;
}

}  // namespace

Record ReadRecord(Json& manifest, const Place& place, std::optional<Kind> wanted) {
  const Kind kind = ConformManifest(manifest, place, wanted);
  return MakeRecord(kind, manifest["metadata"], manifest["spec"]);
}

Run ReadRun(Json& manifest, const Place& place) {
  ConformManifest(manifest, place, Kind::kRun);
  return {ReadRunSpec(manifest["spec"], {place, "spec"}), CanonicalJson(manifest["metadata"])};
}

void RefuseFutureRun(const RunSpec& spec, const Place& place) {
  if (!IsInFuture(spec.observed_at)) return;
  place.Refuse(
      fmt::format("it was observed in the future, at {}, and would displace every true run until "
                  "then; check the clocks",
                  FormatTime(spec.observed_at)));
}

}  // namespace kerneldb::manifest
