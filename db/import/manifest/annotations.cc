#include "db/import/manifest/annotations.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "db/import/json_file.h"
#include "db/import/manifest/members.h"
#include "db/import/manifest/shape.h"
#include "db/model/signed_run.h"
#include "db/model/vectors.h"

namespace kerneldb::manifest {
namespace {

constexpr Field kNotes[] = {{"source", kAnyText, kRequired},
                            {"host", kAnyText},
                            {"campaign", kAnyText},
                            {"labels", Several(Shape::Many::kMapOfAnyKeys, kAnyText)},
                            {"sample", kInteger},
                            {"message", kAnyText},
                            {"trial", kBoolean},
                            {"rerunOf", kDigest}};
constexpr Field kSigner[] = {
    {"keyid", kDigest}, {"publicKey", kAnyText, kRequired}, {"sig", kAnyText, kRequired}};
constexpr Field kDsseEnvelope[] = {{"payloadType", kAnyText, kRequired},
                                   {"payload", kAnyText, kRequired},
                                   {"signatures", FilledList(Object(kSigner)), kRequired}};
constexpr Field kStatement[] = {
    {"runDigest", kDigest, kRequired},
    {"topic", Choice("attestation flag resolution retraction"), kRequired},
    {"type", kToken, kRequired},
    {"note", kAnyText, kRequired},
    {"author", kAnyText},
    {"url", kAnyText},
    {"measuredNs", kNumber},
    {"resolves", kDigest},
    {"createdAt", kInstant, kRequired}};
constexpr Field kStatementEntry[] = {{"statement", Object(kStatement), kRequired},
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

}  // namespace

void ReadNotes(Json& notes, const Place& place, Run& run) {
  Conform(notes, Object(kNotes), place);
  const std::string source = notes["source"];
  run.provenance = {{source, source},
                    At<std::string>(notes, "host"),
                    At<std::string>(notes, "campaign"),
                    notes.value("labels", std::map<std::string, std::string>())};
  run.sample = At<int64_t>(notes, "sample");
  run.message = At<std::string>(notes, "message");
  run.trial = notes.value("trial", false);
  run.rerun_of = DigestAt(notes, "rerunOf");
}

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

Statement ReadStatementEntry(Json& entry, const Place& place) {
  Conform(entry, Object(kStatementEntry), place);
  const Json& said = entry["statement"];
  Statement statement{*DigestAt(said, "runDigest"),
                      *ParseTopic(*At<std::string>(said, "topic")),
                      said.at("type"),
                      said.at("note"),
                      At<std::string>(said, "author"),
                      At<std::string>(said, "url"),
                      At<double>(said, "measuredNs"),
                      DigestAt(said, "resolves"),
                      *ParseTime(*At<std::string>(said, "createdAt"))};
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

}  // namespace kerneldb::manifest
