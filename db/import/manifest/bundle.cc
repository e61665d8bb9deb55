#include "db/import/manifest/bundle.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "db/import/json_file.h"
#include "db/import/manifest/annotations.h"
#include "db/import/manifest/manifest.h"
#include "db/import/manifest/members.h"
#include "db/import/manifest/pinned.h"
#include "db/import/manifest/schemas.h"
#include "db/model/error.h"
#include "db/model/facts.h"
#include "db/model/text.h"

namespace kerneldb::manifest {
namespace {

constexpr Shape kEntries = List(kAnything);
constexpr Field kBundle[] = {
    {"bundleVersion", kSize}, {"sources", kEntries},   {"projects", kEntries},
    {"operations", kEntries}, {"workloads", kEntries}, {"implementations", kEntries},
    {"artifacts", kEntries},  {"runs", kEntries},      {"statements", kEntries}};
constexpr Field kSourceEntry[] = {
    {"slug", kAnyText, kRequired}, {"title", kAnyText, kRequired}, {"license", kAnyText}};
constexpr Field kFileEntry[] = {
    {"path", Text(4096), kRequired}, {"text", kAnyText}, {"base64", kAnyText}};
constexpr Field kImplementationEntry[] = {{"projectSlug", Text(kLongestName), kRequired},
                                          {"manifest", kAnything, kRequired},
                                          {"files", List(Object(kFileEntry))}};
constexpr Field kArtifactEntry[] = {
    {"digest", kDigest, kRequired}, {"text", kAnyText}, {"base64", kAnyText}};
constexpr Field kRunEntry[] = {{"run", kAnything, kRequired},
                               {"protocol", kAnything, kRequired},
                               {"environment", kAnything, kRequired},
                               {"digest", kDigest},
                               {"notes", kAnything},
                               {"derivedMetadata", kBoolean},
                               {"envelopes", kEntries}};

std::string ContentOf(const Json& entry, const Place& place) {
  if (entry.contains("text") == entry.contains("base64")) {
    place.Refuse("give either text or base64");
  }
  return entry.contains("text") ? entry["text"].get<std::string>()
                                : Base64At(entry, "base64", place);
}

void RequireDigest(const Digest& claimed, const Digest& computed, const Place& place) {
  if (claimed == computed) return;
  place.Refuse(
      fmt::format("the digest does not match: this hashes to {}, but is referred to as {}; "
                  "it was changed after it was written, so ask for the original",
                  computed.Text(), claimed.Text()));
}

// The project of that slug is taken from the database, if it is there.
Record ProjectKnownAs(const std::string& slug, const Place& place) {
  Json metadata = {{"name", slug}};
  Conform(metadata, MetadataShape(), place);
  return MakeRecord(Kind::kProject, metadata, metadata);
}

// Of a run that comes without notes.
Provenance PlainProvenance(const RunSpec& spec, const std::optional<std::string>& host) {
  if (auto pinned = KernelBenchProvenance(spec)) return *std::move(pinned);
  const auto& native = spec.source_native;
  return {
      native ? Source{native->source, native->source} : Source{"manifest", "Imported manifests"},
      host};
}

}  // namespace

BundleReader::BundleReader(const ImportOptions& options, std::function<void(Batch)> take)
    : options_(options), take_(std::move(take)) {}

void BundleReader::CountEntry() {
  constexpr size_t kMostEntries = 1000;
  if (++entries_ == kMostEntries) Finish();
}

void BundleReader::ReadBundle(Json& bundle, const Place& place) {
  if (const Json* version = Find(bundle, "bundleVersion"); version != nullptr && *version != 1) {
    Place(place, "bundleVersion").Refuse("this kerneldb reads version 1 alone; upgrade it");
  }
  Conform(bundle, Object(kBundle), place);
  const auto each = [&](const char* key, const std::function<void(Json&, const Place&)>& read) {
    if (!bundle.contains(key)) return;
    const Place section(place, key);
    for (size_t i = 0; Json & entry : bundle[key]) {
      read(entry, {section, i++});
      entry = nullptr;
      CountEntry();
    }
  };
  const auto records = [&](Kind kind) {
    return [this, kind](Json& manifest, const Place& at) {
      batch_.RecordsOf(kind).push_back(ReadRecord(manifest, at, kind));
    };
  };
  each("sources", std::bind_front(&BundleReader::ReadSource, this));
  each("projects", std::bind_front(&BundleReader::ReadProject, this));
  each("operations", records(Kind::kOperation));
  each("workloads", records(Kind::kWorkload));
  each("implementations", std::bind_front(&BundleReader::ReadImplementationEntry, this));
  each("artifacts", std::bind_front(&BundleReader::ReadArtifact, this));
  each("runs", [&](Json& entry, const Place& at) { ReadRunEntry(entry, at); });
  each("statements", [&](Json& entry, const Place& at) {
    batch_.statements.push_back(ReadStatementEntry(entry, at));
  });
}

void BundleReader::ReadSource(Json& entry, const Place& place) {
  Conform(entry, Object(kSourceEntry), place);
  const Source source{entry["slug"], entry["title"], At<std::string>(entry, "license")};
  sources_[source.slug] = source;
}

void BundleReader::ReadProject(Json& manifest, const Place& place) {
  const Record& project = batch_.projects.emplace_back(ReadRecord(manifest, place, Kind::kProject));
  projects_.emplace(NameOf(project), project);
}

void BundleReader::ReadImplementationEntry(Json& entry, const Place& place) {
  Conform(entry, Object(kImplementationEntry), place);
  const std::string slug = entry["projectSlug"];
  const auto project = projects_.find(slug);
  Implementation implementation{
      ReadRecord(entry["manifest"], {place, "manifest"}, Kind::kImplementation),
      project != projects_.end() ? project->second : ProjectKnownAs(slug, {place, "projectSlug"})};
  const Place files(place, "files");
  for (const Json& file : entry["files"]) {
    implementation.files.push_back(
        {file.at("path"), ContentOf(file, {files, implementation.files.size()})});
  }
  if (!implementation.files.empty()) {
    const std::optional<Digest> source = ReadImplementation(implementation.record).source;
    if (!source) files.Refuse("the manifest has no source.contentDigest to check these against");
    RequireDigest(*source, SourceDigest(implementation.files), files);
  }
  batch_.implementations.push_back(std::move(implementation));
}

void BundleReader::ReadArtifact(Json& entry, const Place& place) {
  Conform(entry, Object(kArtifactEntry), place);
  const std::string& content = batch_.artifacts.emplace_back(ContentOf(entry, place));
  RequireDigest(*DigestAt(entry, "digest"), Digest::Of(content), place);
}

const BundleReader::Carried& BundleReader::ReadCarried(Json& manifest, std::string_view unparsed,
                                                       Kind kind, const Place& place) {
  return carried_[kind].Get(unparsed.empty() ? manifest.dump() : std::string(unparsed), [&] {
    if (!unparsed.empty()) manifest = ParseJsonLine(unparsed, place.Text());
    const Record& record = batch_.RecordsOf(kind).emplace_back(ReadRecord(manifest, place, kind));
    return Carried{record.digest,
                   kind == Kind::kEnvironment ? ReadEnvironment(record).host : std::nullopt};
  });
}

void BundleReader::ReadRunEntry(Json& entry, const Place& place, std::span<const RawMember> texts) {
  Conform(entry, Object(kRunEntry), place);
  const Place here(place, "run");
  Run run = ReadRun(entry["run"], here);
  const auto carry = [&](std::string_view key, Kind kind, const Digest& named) {
    const auto raw = std::ranges::find(texts, key, &RawMember::key);
    const Carried& carried =
        ReadCarried(entry[key], raw != texts.end() ? raw->value : "", kind, {place, key});
    RequireDigest(named, carried.digest, {place, key});
    return carried.host;
  };
  carry("protocol", Kind::kProtocol, run.spec.protocol);
  const auto host = carry("environment", Kind::kEnvironment, run.spec.environment);
  if (const auto digest = DigestAt(entry, "digest")) {
    RequireDigest(*digest, run.known_digest.emplace(RunDigest(run.spec)), here);
  }
  if (entry.value("derivedMetadata", false)) run.metadata.reset();

  if (entry.contains("notes")) {
    ReadNotes(entry["notes"], {place, "notes"}, run);
    Source& source = run.provenance.source;
    if (sources_.contains(source.slug)) source = sources_[source.slug];
  } else {
    run.provenance = PlainProvenance(run.spec, host);
  }
  const Place envelopes(place, "envelopes");
  for (size_t i = 0; Json & envelope : entry["envelopes"]) {
    ReadRunEnvelope(envelope, {envelopes, i++}, run);
  }
  AddRun(std::move(run), place);
}

void BundleReader::ReadManifest(Json& manifest, const Place& place) {
  if (manifest.value("kind", Json()) == KindName(Kind::kRun)) {
    Run run = ReadRun(manifest, place);
    run.provenance = PlainProvenance(run.spec, std::nullopt);
    return AddRun(std::move(run), place);
  }
  Record record = ReadRecord(manifest, place);
  if (record.kind == Kind::kImplementation) {
    batch_.implementations.push_back({std::move(record)});
  } else {
    batch_.RecordsOf(record.kind).push_back(std::move(record));
  }
}

void BundleReader::AddRun(Run run, const Place& place) {
  RefuseFutureRun(run.spec, place);
  const std::string signed_notes = run.signatures.empty() ? "" : CanonicalNotes(run);
  if (options_.host) run.provenance.host = options_.host;
  if (options_.campaign) run.provenance.campaign = options_.campaign;
  for (const auto& [name, value] : options_.labels) run.provenance.labels[name] = value;
  run.trial |= options_.trial;
  if (!run.signatures.empty() && CanonicalNotes(run) != signed_notes) {
    place.Refuse(
        "this run is signed, and the signature covers what --host, --campaign, --label "
        "and --trial would change; import it without them");
  }
  batch_.runs.push_back(std::move(run));
}

void BundleReader::Finish() {
  batch_.doubt_retractions = !options_.accept_retractions;
  take_(std::exchange(batch_, {}));
  entries_ = 0;
}

}  // namespace kerneldb::manifest
