// What someone says about a run, after the fact: an attestation, a flag or a retraction.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/digest.h"
#include "db/model/signature.h"
#include "db/model/time.h"

namespace kerneldb {

inline constexpr size_t kLongestNote = 2000;  // In characters.
inline constexpr std::string_view kStatementPayloadType =
    "application/vnd.kerneldb.statement.v1+json";

// Retractions alone change ranks.
enum class Topic { kAttestation, kFlag, kResolution, kRetraction };

std::string_view TopicName(Topic topic);  // "attestation"
std::optional<Topic> ParseTopic(std::string_view name);
std::vector<std::string> TypesOf(Topic topic);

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

// All of it but the signature, as canonical JSON.
Payload StatementPayload(const Statement& statement);
// Also covers the signer's key: two people who say the same make two statements.
Digest StatementDigest(const Statement& statement);

// Why it may not be recorded, if it may not. The signature is checked too.
std::optional<std::string> StatementFault(const Statement& statement);

}  // namespace kerneldb
