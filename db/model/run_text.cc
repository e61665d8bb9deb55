// A run's canonical JSON, and what is hashed from it.
#include <algorithm>
#include <numeric>

#include "db/model/canonical_text.h"
#include "db/model/record.h"
#include "db/model/run.h"

namespace kerneldb {
namespace {

// An object of a run's parts. What is absent is left out.
class PartText {
 public:
  explicit PartText(std::string& out) : object_(out) {}

  template <class T>
  PartText& Add(std::string_view key, const T& value) {
    Write(object_.Key(key), value);
    return *this;
  }
  template <class T>
  PartText& Add(std::string_view key, const std::optional<T>& value) {
    return value ? Add(key, *value) : *this;
  }
  PartText Open(std::string_view key) { return PartText(object_.Key(key)); }
  void End() { object_.End(); }

 private:
  static void Write(std::string& out, std::string_view text) { AppendString(out, text); }
  static void Write(std::string& out, double number) { AppendNumber(out, number); }
  static void Write(std::string& out, std::same_as<bool> auto truth) {
    out += truth ? "true" : "false";
  }
  static void Write(std::string& out, const Digest& digest) {
    out.append("\"sha256:").append(digest.Hex()) += '"';
  }
  static void Write(std::string& out, const std::array<int64_t, 2>& pair) { WriteList(out, pair); }
  static void Write(std::string& out, const std::vector<Measurement>& all) { WriteList(out, all); }
  static void WriteList(std::string& out, const auto& elements) {
    out += '[';
    for (const auto& element : elements) {
      if (&element != &elements.front()) out += ',';
      Write(out, element);
    }
    out += ']';
  }
  template <class T>
  static void Write(std::string& out, const std::map<std::string, T>& members) {
    using Member = std::pair<const std::string, T>;
    std::vector<const Member*> sorted;
    sorted.reserve(members.size());
    for (const Member& member : members) sorted.push_back(&member);
    std::ranges::sort(sorted, Utf16Less, &Member::first);
    PartText object(out);
    for (const Member* member : sorted) object.Add(member->first, member->second);
    object.End();
  }

  static void Write(std::string& out, const Measurement& m) {
    PartText(out)
        .Add("metric", m.metric)
        .Add("sampleCount", m.sample_count)
        .Add("statistic", m.statistic)
        .Add("unit", m.unit)
        .Add("value", m.value)
        .End();
  }
  static void Write(std::string& out, const ArtifactReference& artifact) {
    PartText(out).Add("digest", artifact.digest).Add("uri", artifact.uri).End();
  }
  static void Write(std::string& out, const Correctness& correctness) {
    PartText(out)
        .Add("comparator", correctness.comparator)
        .Add("matchedRatio", correctness.matched_ratio)
        .Add("maximumAbsoluteError", correctness.maximum_absolute_error)
        .Add("maximumRelativeError", correctness.maximum_relative_error)
        .End();
  }
  static void Write(std::string& out, const Timing& timing) {
    PartText object(out);
    object.Open("latencyNs")
        .Add("confidence95", timing.confidence95)
        .Add("mad", timing.mad)
        .Add("maximum", timing.maximum)
        .Add("mean", timing.mean)
        .Add("median", timing.median)
        .Add("minimum", timing.minimum)
        .Add("p05", timing.p05)
        .Add("p95", timing.p95)
        .End();
    object.Add("primaryStatistic", timing.primary_statistic)
        .Add("rawSamples", timing.raw_samples)
        .Add("samples", timing.samples)
        .End();
  }
  static void Write(std::string& out, const SourceNative& native) {
    PartText(out)
        .Add("benchmark", native.benchmark)
        .Add("externalId", native.external_id)
        .Add("metrics", native.metrics)
        .Add("source", native.source)
        .End();
  }
  static void Write(std::string& out, const Evidence& evidence) {
    PartText object(out);
    if (evidence.harness_repository) {
      object.Open("harness")
          .Add("commit", evidence.harness_commit)
          .Add("repository", evidence.harness_repository)
          .End();
    }
    object.Add("logs", evidence.logs).Add("rawSamples", evidence.raw_samples).End();
  }

  ObjectText object_;
};

void AppendNotes(std::string& out, const Run& run) {
  const auto& [source, host, campaign, labels] = run.provenance;
  PartText(out)
      .Add("campaign", campaign)
      .Add("host", host)
      .Add("labels", labels)
      .Add("message", run.message)
      .Add("rerunOf", run.rerun_of)
      .Add("sample", run.sample)
      .Add("source", source.slug)
      .Add("trial", run.trial)
      .End();
}

}  // namespace

std::string CanonicalSpec(const RunSpec& spec) {
  constexpr size_t kUsualSize = 1000;
  std::string text;
  text.reserve(kUsualSize);
  PartText(text)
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
      .End();
  return text;
}

Digest RunDigest(const RunSpec& spec) { return RecordDigest(Kind::kRun, CanonicalSpec(spec)); }

std::string CanonicalNotes(const Run& run) {
  std::string text;
  AppendNotes(text, run);
  return text;
}

int64_t SealOf(const Run& run, const Digest& digest) {
  std::string text = digest.Hex();
  AppendNotes(text, run);
  const Digest seal = Digest::Of(run.metadata ? text += *run.metadata : text);
  return std::accumulate(seal.bytes.begin(), seal.bytes.begin() + 6, int64_t{0},
                         [](int64_t number, unsigned char byte) { return number << 8 | byte; });
}

}  // namespace kerneldb
