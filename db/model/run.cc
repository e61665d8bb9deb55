#include "db/model/run.h"

#include <numeric>

#include "db/model/codec.h"
#include "db/model/facts.h"

namespace kerneldb {

void Members(auto& json, PairedRatio& paired) {
  json("high", paired.ratio.high);
  json("low", paired.ratio.low);
  json("seat", paired.seat);
  json("value", paired.ratio.value);
}

void Members(auto& json, Yardstick& yardstick) {
  json("arithmeticNs", yardstick.arithmetic_ns);
  json("memoryNs", yardstick.memory_ns);
}

void Members(auto& json, Drift& drift) {
  json("assumed", drift.is_assumed);
  json("fraction", drift.fraction);
}

void Members(auto& json, Seat& seat) {
  json("against", seat.against);
  json("baseline", seat.is_baseline);
  json("drift", seat.drift);
  json("number", seat.number);
  json.UnlessEmpty("ratios", seat.ratios);
  json("sitting", seat.sitting);
  json("warning", seat.warning);
  json("yardstick", seat.yardstick);
}

// The notes. The spec has an encoder of its own.
void Members(auto& json, Run& run) {
  json("campaign", run.provenance.campaign);
  json("findings", run.findings);
  json("host", run.provenance.host);
  json("labels", run.provenance.labels);
  json("message", run.message);
  json("parent", run.parent);
  json("rerunOf", run.rerun_of);
  json("sample", run.sample);
  json("seat", run.seat);
  json("source", run.provenance.source.slug);
  json("trial", run.trial);
}

std::string CanonicalNotes(const Run& run) { return Encode(run); }

void DecodeNotes(const Json& notes, Run& run) {
  Decoder(notes, UnknownMembers::kIgnore).Read("notes", notes, run);
}

int64_t SealOf(const Run& run, const Digest& digest) {
  std::string text = digest.Hex();
  Encoder::Write(text, run);
  const Digest seal = Digest::Of(run.metadata ? text += *run.metadata : text);
  return std::accumulate(seal.bytes.begin(), seal.bytes.begin() + 6, int64_t{0},
                         [](int64_t number, unsigned char byte) { return number << 8 | byte; });
}

Payload RunPayload(const Run& run, const Entrant& entrant) {
  return {kRunPayloadType,
          fmt::format(R"({{"entrant":{{"name":{},"project":{}}},"notes":{},"record":{}}})",
                      CanonicalString(entrant.name), CanonicalString(entrant.project),
                      CanonicalNotes(run), CanonicalRecord(Kind::kRun, CanonicalSpec(run.spec)))};
}

std::string RunMetadata(const Run& run, const RunNames& names) {
  if (run.metadata) return *run.metadata;
  const std::vector<std::string> title = {names.operation, names.entrant,
                                          run.provenance.host.value_or(names.hardware)};
  return CanonicalSpec(Metadata{Slug(names.environment + '-' + names.implementation),
                                Shorten(Join(title, " · "), kLongestName)});
}

Json RunManifest(const FullRun& full) {
  const Record& implementation = full.implementation.record;
  const RunNames names{TitleOf(full.operation), TitleOf(implementation), NameOf(implementation),
                       NameOf(full.environment), ReadEnvironment(full.environment).hardware};
  const Record run{Kind::kRun, RunMetadata(full.run, names), CanonicalSpec(full.run.spec)};
  return {{"run", Manifest(run)},
          {"protocol", Manifest(full.protocol)},
          {"environment", Manifest(full.environment)}};
}

}  // namespace kerneldb
