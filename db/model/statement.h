// What someone says about a run, after the fact: an attestation, a flag or a retraction.
//
// A run is never edited, and only a trial is ever deleted, since others may hold its digest. What
// is learnt about it later is added as a statement, which travels with it in bundles and merges,
// and may be signed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/time.h"
#include "db/model/digest.h"
#include "db/model/signature.h"

namespace kerneldb {

inline constexpr size_t kLongestNote = 2000;  // In characters.
inline constexpr std::string_view kStatementPayloadType =
    "application/vnd.kerneldb.statement.v1+json";

// Of these, only a retraction changes ranks. A resolution closes a flag.
enum class Topic { kAttestation, kFlag, kResolution, kRetraction };

std::string_view TopicName(Topic topic);  // "attestation"
std::optional<Topic> ParseTopic(std::string_view name);
std::vector<std::string> TypesOf(Topic topic);

inline constexpr const char* kReproduced = "reproduced";
inline constexpr const char* kCouldNotReproduce = "could_not_reproduce";
inline constexpr const char* kEnvironmentNote = "environment_note";
inline constexpr const char* kRegressionObserved = "regression_observed";
inline constexpr const char* kResolved = "resolved";
inline constexpr const char* kRetracted = "retracted";
inline constexpr const char* kRestored = "restored";

struct Statement {
  Digest run;
  Topic topic = Topic::kAttestation;
  std::string type;  // One of TypesOf(topic): "reproduced"
  std::string note;
  std::optional<std::string> author;
  std::optional<std::string> url;
  std::optional<double> measured_ns;
  std::optional<Digest> resolves;  // The flag that a resolution closes.
  Time created_at;
  std::optional<Signature> signature;  // Of its StatementPayload.
};

// The encoder and the decoder of all but the signature, which is of the text that is encoded.
Payload StatementPayload(const Statement& statement);
Statement DecodeStatement(const Json& json);
// The digest also covers the signer's key, so two people who say the same make two statements.
Digest StatementDigest(const Statement& statement);

// Returns why the statement may not be recorded, if it may not. Its signature is checked too.
std::optional<std::string> StatementFault(const Statement& statement);

}  // namespace kerneldb
