#include "db/model/run.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "db/model/record.h"

namespace kerneldb {
namespace {

constexpr std::array<std::string_view, 13> kStatusNames = {"passed",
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

struct Literal {
  std::string_view json;
};

// Every stored run is hashed, so its canonical text is written directly, with no tree between.
// Members are added in the canonical order of their keys.
class ObjectText {
 public:
  template <class T>
  ObjectText& Add(std::string_view key, const T& value) {
    text_.append(text_.empty() ? "\"" : ",\"").append(key).append("\":");
    text_ += Encode(value);
    return *this;
  }
  template <class T>
  ObjectText& Add(std::string_view key, const std::optional<T>& value) {
    return value ? Add(key, *value) : *this;
  }
  std::string Text() const { return '{' + text_ + '}'; }

 private:
  static std::string Encode(const ObjectText& object) { return object.Text(); }
  static std::string Encode(Literal literal) { return std::string(literal.json); }
  static std::string Encode(std::string_view text) { return CanonicalString(text); }
  static std::string Encode(double number) { return CanonicalNumber(number); }
  static std::string Encode(const Digest& digest) { return '"' + digest.Text() + '"'; }

  static std::string Encode(const std::array<int64_t, 2>& pair) {
    return '[' + Encode(pair[0]) + ',' + Encode(pair[1]) + ']';
  }
  static std::string Encode(const std::vector<Measurement>& measurements) {
    std::string list;
    for (const Measurement& m : measurements) {
      if (!list.empty()) list += ',';
      list += ObjectText()
                  .Add("metric", m.metric)
                  .Add("sampleCount", m.sample_count)
                  .Add("statistic", m.statistic)
                  .Add("unit", m.unit)
                  .Add("value", m.value)
                  .Text();
    }
    return '[' + list + ']';
  }
  static std::string Encode(const std::map<std::string, double>& metrics) {
    ObjectText object;  // The names are Identifiers, so the map's order is the canonical one.
    for (const auto& [name, value] : metrics) object.Add(name, value);
    return object.Text();
  }
  static std::string Encode(const ArtifactReference& artifact) {
    return ObjectText().Add("digest", artifact.digest).Add("uri", artifact.uri).Text();
  }
  static std::string Encode(const Correctness& correctness) {
    return ObjectText()
        .Add("comparator", correctness.comparator)
        .Add("matchedRatio", correctness.matched_ratio)
        .Add("maximumAbsoluteError", correctness.maximum_absolute_error)
        .Add("maximumRelativeError", correctness.maximum_relative_error)
        .Text();
  }
  static std::string Encode(const Timing& timing) {
    return ObjectText()
        .Add("latencyNs", ObjectText()
                              .Add("confidence95", timing.confidence95)
                              .Add("mad", timing.mad)
                              .Add("maximum", timing.maximum)
                              .Add("mean", timing.mean)
                              .Add("median", timing.median)
                              .Add("minimum", timing.minimum)
                              .Add("p05", timing.p05)
                              .Add("p95", timing.p95))
        .Add("primaryStatistic", timing.primary_statistic)
        .Add("rawSamples", timing.raw_samples)
        .Add("samples", timing.samples)
        .Text();
  }
  static std::string Encode(const SourceNative& native) {
    return ObjectText()
        .Add("benchmark", native.benchmark)
        .Add("externalId", native.external_id)
        .Add("metrics", native.metrics)
        .Add("source", native.source)
        .Text();
  }
  static std::string Encode(const Evidence& evidence) {
    ObjectText object;
    if (evidence.harness_repository) {
      object.Add("harness", ObjectText()
                                .Add("commit", evidence.harness_commit)
                                .Add("repository", evidence.harness_repository));
    }
    return object.Add("logs", evidence.logs).Add("rawSamples", evidence.raw_samples).Text();
  }

  std::string text_;
};

}  // namespace

std::string_view StatusName(Status status) { return kStatusNames.at(static_cast<size_t>(status)); }

std::optional<Status> ParseStatus(std::string_view name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Status>(found - kStatusNames.begin());
}

std::vector<std::string> StatusNames() { return {kStatusNames.begin(), kStatusNames.end()}; }

int64_t RoundNanoseconds(double nanoseconds) { return std::llround(nanoseconds); }

std::string CanonicalSpec(const RunSpec& spec) {
  return ObjectText()
      .Add("correctness", spec.correctness)
      .Add("environmentDigest", spec.environment)
      .Add("evidence", spec.evidence)
      .Add("implementationDigest", spec.implementation)
      .Add("measurements", spec.measurements)
      .Add("observedAt", spec.observed_at_text.value_or(FormatTime(spec.observed_at)))
      .Add("protocolDigest", spec.protocol)
      .Add("sourceNative", spec.source_native)
      .Add("status", StatusName(spec.status))
      .Add("timing", spec.timing)
      .Add("workloadDigest", spec.workload)
      .Text();
}

Json ToJson(const RunSpec& spec) { return Json::parse(CanonicalSpec(spec)); }

Digest RunDigest(const RunSpec& spec) { return RecordDigest(Kind::kRun, CanonicalSpec(spec)); }

std::string CanonicalNotes(const Run& run) {
  const auto& [source, host, campaign, labels] = run.provenance;
  return ObjectText()
      .Add("campaign", campaign)
      .Add("host", host)
      .Add("labels", Literal{labels.empty() ? "{}" : CanonicalJson(labels)})
      .Add("message", run.message)
      .Add("rerunOf", run.rerun_of)
      .Add("sample", run.sample)
      .Add("source", source.slug)
      .Add("trial", Literal{run.trial ? "true" : "false"})
      .Text();
}

int64_t SealOf(const Run& run, const Digest& digest) {
  const Digest seal = Digest::Of(digest.Hex() + CanonicalNotes(run) + run.metadata.value_or(""));
  return std::accumulate(seal.bytes.begin(), seal.bytes.begin() + 6, int64_t{0},
                         [](int64_t number, unsigned char byte) { return number << 8 | byte; });
}

}  // namespace kerneldb
