// Reads manifests and bundles, checks them, and finds the records that they name.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "base/containers.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "db/bundle/bundle.h"
#include "db/bundle/manifest.h"
#include "db/bundle/schema.h"
#include "db/kernelbench/catalog.h"
#include "db/model/facts.h"

namespace kerneldb::bundle {
namespace {

// These read the members of an object that Conform has passed.

const Json* Find(const Json& object, const char* key) {
  const auto member = object.find(key);
  return member == object.end() ? nullptr : &*member;
}

std::optional<Digest> DigestAt(const Json& object, const char* key) {
  return Digest::Parse(object.value(key, ""));
}

std::string Base64At(const Json& object, const char* key, const Place& place) {
  std::optional<std::string> bytes = FromBase64(object.at(key).get_ref<const std::string&>());
  if (!bytes) Place(place, key).Refuse("this is not base64");
  return *std::move(bytes);
}

// What a bundle says about runs beyond their manifests: notes, signatures and statements.

constexpr Schema kAboveZero{.type = Schema::Type::kNumber, .least = 1e-18, .most = 1e18};
constexpr FieldSchema kPairedRatio[] = {{"seat", kSize, kRequired},
                                        {"value", kAboveZero, kRequired},
                                        {"low", kAboveZero, kRequired},
                                        {"high", kAboveZero, kRequired}};
constexpr FieldSchema kYardstick[] = {{"memoryNs", kAboveZero, kRequired},
                                      {"arithmeticNs", kAboveZero, kRequired}};
constexpr FieldSchema kDrift[] = {{"fraction", kAboveZero, kRequired}, {"assumed", kBoolean}};
constexpr FieldSchema kSeat[] = {{"sitting", Text(64), kRequired},
                                 {"number", kSize, kRequired},
                                 {"ratios", List(Object(kPairedRatio))},
                                 {"baseline", kBoolean},
                                 {"against", kDigest},
                                 {"yardstick", Object(kYardstick)},
                                 {"drift", Object(kDrift)},
                                 {"warning", kAnyText}};
constexpr Schema kFromZeroToOne{.type = Schema::Type::kNumber, .least = 0, .most = 1};
constexpr FieldSchema kDiagnostic[] = {
    {"file", kAnyText, kRequired}, {"line", kInteger}, {"message", kAnyText, kRequired}};
constexpr FieldSchema kWrongElement[] = {{"output", kAnyText, kRequired},
                                         {"index", List(kSize), kRequired},
                                         {"actual", kNumber},
                                         {"expected", kNumber},
                                         {"wrong", kSize, kRequired},
                                         {"compared", kSize, kRequired}};
constexpr FieldSchema kHotSpot[] = {{"function", kAnyText, kRequired},
                                    {"file", kAnyText},
                                    {"line", kInteger},
                                    {"share", kFromZeroToOne, kRequired}};
constexpr FieldSchema kCounter[] = {
    {"name", kAnyText, kRequired}, {"value", kNumber, kRequired}, {"unit", kAnyText, kRequired}};
constexpr FieldSchema kProfile[] = {{"profiler", kAnyText, kRequired},
                                    {"bound", kAnyText},
                                    {"memoryShare", kNumber},
                                    {"arithmeticShare", kNumber},
                                    {"hotSpots", List(Object(kHotSpot))},
                                    {"counters", List(Object(kCounter))},
                                    {"remarks", List(kAnyText)}};
constexpr FieldSchema kFindings[] = {{"stage", kAnyText},
                                     {"diagnostics", List(Object(kDiagnostic))},
                                     {"mismatch", Object(kWrongElement)},
                                     {"operators", Several(Schema::Many::kMapOfAnyKeys, kSize)},
                                     {"customShare", kFromZeroToOne},
                                     {"profile", Object(kProfile)}};
constexpr FieldSchema kNotes[] = {{"source", kAnyText, kRequired},
                                  {"host", kAnyText},
                                  {"campaign", kAnyText},
                                  {"labels", Several(Schema::Many::kMapOfAnyKeys, kAnyText)},
                                  {"sample", kInteger},
                                  {"message", kAnyText},
                                  {"trial", kBoolean},
                                  {"rerunOf", kDigest},
                                  {"parent", kDigest},
                                  {"findings", Object(kFindings)},
                                  {"seat", Object(kSeat)}};
constexpr FieldSchema kSigner[] = {
    {"keyid", kDigest}, {"publicKey", kAnyText, kRequired}, {"sig", kAnyText, kRequired}};
constexpr FieldSchema kDsseEnvelope[] = {{"payloadType", kAnyText, kRequired},
                                         {"payload", kAnyText, kRequired},
                                         {"signatures", FilledList(Object(kSigner)), kRequired}};
constexpr FieldSchema kStatement[] = {
    {"runDigest", kDigest, kRequired},
    {"topic", Choice("attestation flag resolution retraction"), kRequired},
    {"type", kToken, kRequired},
    {"note", kAnyText, kRequired},
    {"author", kAnyText},
    {"url", kAnyText},
    {"measuredNs", kNumber},
    {"resolves", kDigest},
    {"createdAt", kInstant, kRequired}};
constexpr FieldSchema kStatementEntry[] = {{"statement", Object(kStatement), kRequired},
                                           {"envelope", kAnything}};

constexpr std::string_view kRemedy = "ask the sender for the original";

// Fills in the payload's body, and returns the signatures, which all hold.
std::vector<Signature> OpenEnvelope(Json& envelope, const Place& place, Payload& payload) {
  Conform(envelope, Object(kDsseEnvelope), place);
  Conform(envelope["payloadType"], Choice(payload.type), {place, "payloadType"});
  payload.body = Base64At(envelope, "payload", place);
  std::vector<Signature> signatures;
  const Place list(place, "signatures");
  for (const Json& signer : envelope["signatures"]) {
    const Place here(list, signatures.size());
    const std::optional<PublicKey> key = PublicKey::FromDer(Base64At(signer, "publicKey", here));
    if (!key) Place(here, "publicKey").Refuse("this is not an Ed25519 public key");
    if (DigestAt(signer, "keyid").value_or(key->Fingerprint()) != key->Fingerprint()) {
      Place(here, "keyid").Refuse("this is not the fingerprint of publicKey");
    }
    if (!signatures.emplace_back(*key, Base64At(signer, "sig", here)).Covers(payload)) {
      here.Refuse(fmt::format("the signature does not hold; {}", kRemedy));
    }
  }
  return signatures;
}

// The path to a value that differs: "notes.host".
std::string FirstDifference(const Json& one, const Json& other) {
  if (!one.is_object() || !other.is_object()) return "";
  for (const Json* side : {&one, &other}) {
    for (const auto& [key, value] : side->get_ref<const Json::object_t&>()) {
      const Json& mine = one.value(key, Json());
      const Json& theirs = other.value(key, Json());
      if (mine == theirs) continue;
      const std::string within = FirstDifference(mine, theirs);
      return within.empty() ? key : fmt::format("{}.{}", key, within);
    }
  }
  return "";
}

void RequireSamePayload(const Payload& found, const Payload& expected, const Place& place) {
  if (found.body == expected.body) return;
  const std::string path =
      FirstDifference(ParseJson(found.body, place.Text()), ParseJson(expected.body, place.Text()));
  place.Refuse(fmt::format("the signature is of something else: {} is not as it was signed; {}",
                           path.empty() ? "its text" : path, kRemedy));
}

Statement ReadStatementEntry(Json& entry, const Place& place) {
  Conform(entry, Object(kStatementEntry), place);
  Statement statement = DecodeStatement(entry["statement"]);
  if (const auto fault = StatementFault(statement)) place.Refuse(*fault);
  if (!entry.contains("envelope")) return statement;

  const Place here(place, "envelope");
  Payload payload{kStatementPayloadType};
  const std::vector<Signature> signatures = OpenEnvelope(entry["envelope"], here, payload);
  if (signatures.size() > 1) here.Refuse("a statement has one signer");
  RequireSamePayload(payload, StatementPayload(statement), here);
  statement.signature = signatures.front();
  return statement;
}

}  // namespace

void ReadRunEnvelope(Json& envelope, const Place& place, Run& run) {
  Payload payload{kRunPayloadType};
  const std::vector<Signature> signatures = OpenEnvelope(envelope, place, payload);
  // The store checks the entrant, since its implementation need not be in this bundle.
  const Json content = ParseJson(payload.body, place.Text());
  const Json& entrant = MemberOrNull(content, "entrant");
  RequireSamePayload(payload,
                     RunPayload(run, {TextMember(entrant, "name").value_or(""),
                                      TextMember(entrant, "project").value_or("")}),
                     place);
  Append(run.signatures, signatures);
}

namespace {

constexpr Schema kEntries = List(kAnything);
constexpr FieldSchema kBundle[] = {
    {"bundleVersion", kSize}, {"sources", kEntries},   {"projects", kEntries},
    {"operations", kEntries}, {"workloads", kEntries}, {"implementations", kEntries},
    {"artifacts", kEntries},  {"runs", kEntries},      {"statements", kEntries}};
constexpr FieldSchema kSourceEntry[] = {
    {"slug", kAnyText, kRequired}, {"title", kAnyText, kRequired}, {"license", kAnyText}};
constexpr FieldSchema kFileEntry[] = {
    {"path", Text(4096), kRequired}, {"text", kAnyText}, {"base64", kAnyText}};
constexpr FieldSchema kImplementationEntry[] = {{"projectSlug", Text(kLongestName), kRequired},
                                                {"manifest", kAnything, kRequired},
                                                {"files", List(Object(kFileEntry))}};
constexpr FieldSchema kArtifactEntry[] = {
    {"digest", kDigest, kRequired}, {"text", kAnyText}, {"base64", kAnyText}};
constexpr FieldSchema kRunEntry[] = {{"run", kAnything, kRequired},
                                     {"protocol", kAnything, kRequired},
                                     {"environment", kAnything, kRequired},
                                     {"digest", kDigest},
                                     {"notes", kAnything},
                                     {"derivedMetadata", kBoolean},
                                     {"envelopes", kEntries}};

bool IsLoneManifest(const Json& json) {
  return json.is_object() && json.contains("kind") &&
         (TextMember(json, "apiVersion").value_or("").starts_with("kernelindex") ||
          ParseKind(TextMember(json, "kind").value_or("")));
}

bool IsRunEntry(const Json& json) { return json.contains("run") && IsLoneManifest(json["run"]); }

bool IsBundle(const Json& json) {
  if (json.contains("bundleVersion")) return true;
  size_t lists = 0;
  for (const char* key : {"projects", "operations", "workloads", "implementations", "runs"}) {
    if (!json.contains(key) || !json[key].is_array()) continue;
    ++lists;
    const Json& entries = json[key];
    if (!entries.empty() && (IsLoneManifest(entries[0]) || IsRunEntry(entries[0]) ||
                             entries[0].contains("projectSlug"))) {
      return true;
    }
  }
  return lists == 5;
}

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
  Conform(metadata, MetadataSchema(), place);
  return MakeRecord({slug}, ProjectSpec{slug});
}

// Of a run that comes without notes.
Provenance PlainProvenance(const RunSpec& spec, const std::optional<std::string>& host) {
  if (auto pinned = kernelbench::BaselineProvenance(spec)) return *std::move(pinned);
  const auto& native = spec.source_native;
  return {
      native ? Source{native->source, native->source} : Source{"manifest", "Imported manifests"},
      host};
}

}  // namespace

bool IsManifestDocument(const Json& document) {
  const Json& first = document.is_array() && !document.empty() ? document.front() : document;
  return IsLoneManifest(first) || IsRunEntry(first) || IsBundle(first);
}

void BundleReader::Read(Json& part, const Place& place) {
  if (IsBundle(part)) return ReadBundle(part, place);
  if (part.contains("run") || !part.is_object()) return ReadRunEntry(part, place);
  ReadManifest(part, place);
}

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
  const Source source{entry["slug"], entry["title"], TextMember(entry, "license")};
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

const BundleReader::CheckedRecord& BundleReader::ReadOnce(Json& manifest, std::string_view unparsed,
                                                          Kind kind, const Place& place) {
  return checked_[kind].Get(unparsed.empty() ? CompactJson(manifest) : std::string(unparsed), [&] {
    if (!unparsed.empty()) manifest = ParseJsonLine(unparsed, place.Text());
    const Record& record = batch_.RecordsOf(kind).emplace_back(ReadRecord(manifest, place, kind));
    return CheckedRecord{record.digest,
                         kind == Kind::kEnvironment ? ReadEnvironment(record).host : std::nullopt};
  });
}

void BundleReader::ReadRunEntry(Json& entry, const Place& place, std::span<const RawMember> texts) {
  Conform(entry, Object(kRunEntry), place);
  const Place here(place, "run");
  Run run = ReadRun(entry["run"], here);
  const auto read_once = [&](std::string_view key, Kind kind, const Digest& named) {
    const auto raw = std::ranges::find(texts, key, &RawMember::key);
    const CheckedRecord& checked =
        ReadOnce(entry[key], raw != texts.end() ? raw->value : "", kind, {place, key});
    RequireDigest(named, checked.digest, {place, key});
    return checked.host;
  };
  read_once("protocol", Kind::kProtocol, run.spec.protocol);
  const auto host = read_once("environment", Kind::kEnvironment, run.spec.environment);
  if (const auto digest = DigestAt(entry, "digest")) {
    RequireDigest(*digest, run.known_digest.emplace(RunDigest(run.spec)), here);
  }
  if (entry.value("derivedMetadata", false)) run.metadata.reset();

  if (entry.contains("notes")) {
    Conform(entry["notes"], Object(kNotes), {place, "notes"});
    DecodeNotes(entry["notes"], run);
    for (const auto& [seat, ratio] : run.seat.value_or(Seat()).ratios) {
      if (ratio.low <= ratio.value && ratio.value <= ratio.high) continue;
      Place(place, "notes")
          .Refuse(fmt::format("its ratio to seat {} is outside its interval", seat));
    }
    Source& source = run.provenance.source;
    source.title = source.slug;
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
  batch_.runs.push_back(std::move(run));
}

void BundleReader::Finish() {
  take_(std::exchange(batch_, {}));
  entries_ = 0;
}

namespace {

// The value of the line's member `key`, if it has no other, however another program has spaced it.
std::optional<std::string_view> OnlyMember(std::string_view line, std::string_view key) {
  constexpr size_t kLongest = 100;
  std::vector<RawMember> members;
  if (line.size() > kLongest || !OutlineJson(line, 1, members)) return std::nullopt;
  if (members.size() != 1 || members[0].key != key) return std::nullopt;
  return members[0].value;
}

// The entry of a line that holds one run, as kerneldb writes it. Its protocol and environment,
// which are half of the line and seldom new, are left null: their text is in `members`.
std::optional<Json> ParseRunLine(std::string_view line, std::vector<RawMember>& members) try {
  constexpr std::string_view kStart = R"({"runs":[)";
  constexpr std::string_view kEnd = "]}";
  if (!line.starts_with(kStart) || !line.ends_with(kEnd)) return std::nullopt;
  line.remove_prefix(kStart.size());
  line.remove_suffix(kEnd.size());
  if (!OutlineJson(line, 1, members)) return std::nullopt;
  Json entry = Json::object();
  for (const auto& [parent, key, text] : members) {
    if (entry.contains(key) || key.find('\\') != std::string_view::npos) return std::nullopt;
    entry[key] = key == "protocol" || key == "environment" ? Json() : ParseJsonLine(text, "");
  }
  return entry;
} catch (const Error&) {
  return std::nullopt;  // Parsing the whole line says where the fault is.
}

}  // namespace

bool IsBundleLines(std::string_view head) {
  return OnlyMember(head.substr(0, head.find('\n')), "bundleVersion").has_value();
}

void BundleReader::ReadLines(TextStream& lines, const std::string& name) {
  bool has_ended = false;
  std::vector<RawMember> members;
  while (const std::optional<std::string_view> line = lines.NextLine()) {
    if (Trim(*line).empty()) continue;
    has_ended = OnlyMember(*line, "end") == "true";
    if (has_ended) continue;
    const std::string place = fmt::format("{}: line {}", name, lines.line_number());
    const Place root(place);
    if (std::optional<Json> entry = ParseRunLine(Trim(*line), members)) {
      const Place section(root, "runs");
      ReadRunEntry(*entry, {section, size_t{0}}, members);
      CountEntry();
    } else {
      Json part = ParseJsonLine(*line, place);
      ReadBundle(part, root);
    }
  }
  if (!has_ended) {
    throw Error("{}: the last line, {}, is missing, so the file is truncated; copy it again", name,
                kLastBundleLine);
  }
}

}  // namespace kerneldb::bundle
