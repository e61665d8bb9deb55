#include "db/model/statement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/containers.h"
#include "base/text.h"
#include "db/model/codec.h"
#include "db/model/record.h"

namespace kerneldb {
namespace {

constexpr std::array<std::string_view, 4> kTopicNames = {"attestation", "flag", "resolution",
                                                         "retraction"};

bool IsHttpsLink(std::string_view url) {
  constexpr std::string_view kScheme = "https://";
  return url.starts_with(kScheme) && url.size() > kScheme.size() && url[kScheme.size()] != '/' &&
         std::ranges::none_of(url, [](unsigned char c) {
           return c <= ' ' || c == 0x7F || c == '<' || c == '>' || c == '"' || c == '\\';
         });
}

std::optional<std::string> TextFault(std::string_view what, const std::string& text, size_t limit) {
  if (!IsUtf8(text)) return fmt::format("the {} is not UTF-8", what);
  if (Shorten(text, limit) == text) return std::nullopt;
  return fmt::format("the {} is longer than the limit of {}", what, Count(limit, "character"));
}

}  // namespace

std::string_view TopicName(Topic topic) { return kTopicNames.at(static_cast<size_t>(topic)); }

std::optional<Topic> ParseTopic(std::string_view name) {
  return EnumNamed<Topic>(kTopicNames, name);
}

std::vector<std::string> TypesOf(Topic topic) {
  if (topic == Topic::kAttestation) {
    return {kReproduced, kCouldNotReproduce, kEnvironmentNote, kRegressionObserved};
  }
  if (topic == Topic::kFlag) {
    return {"incorrect_result", "wrong_attribution", "license_issue", "comparability", "other"};
  }
  if (topic == Topic::kResolution) return {kResolved};
  return {kRetracted, kRestored};
}

void Members(auto& json, Statement& statement) {
  json("author", statement.author);
  json("createdAt", statement.created_at);
  json("measuredNs", statement.measured_ns);
  json("note", statement.note);
  json("resolves", statement.resolves);
  json("runDigest", statement.run);
  json.Named("topic", statement.topic, kTopicNames);
  json("type", statement.type);
  json("url", statement.url);
}

Payload StatementPayload(const Statement& statement) {
  return {kStatementPayloadType, Encode(statement)};
}

Statement DecodeStatement(const Json& json) { return Decode<Statement>(json, "statement"); }

Digest StatementDigest(const Statement& statement) {
  return Digest::Of(StatementPayload(statement).body +
                    (statement.signature ? statement.signature->key.Fingerprint().Text() : ""));
}

std::optional<std::string> StatementFault(const Statement& statement) {
  if (const auto types = TypesOf(statement.topic); std::ranges::count(types, statement.type) == 0) {
    return "the type must be one of " + Join(types, ", ");
  }
  if (auto fault = TextFault("note", statement.note, kLongestNote)) return fault;
  if (auto fault = TextFault("author", statement.author.value_or(""), kLongestName)) return fault;
  if (auto fault = TextFault("link", statement.url.value_or(""), kLongestNote)) return fault;
  if (statement.url && !IsHttpsLink(*statement.url)) return "the link must be an https:// address";
  if (const double time = statement.measured_ns.value_or(1); !std::isfinite(time) || time <= 0) {
    return "the measured time must be above 0";
  }
  if (statement.resolves.has_value() != (statement.topic == Topic::kResolution)) {
    return "a resolution, and nothing else, names the flag that it resolves";
  }
  if (statement.signature && !statement.signature->Covers(StatementPayload(statement))) {
    return "its signature does not hold: it was changed after it was signed";
  }
  return std::nullopt;
}

}  // namespace kerneldb
