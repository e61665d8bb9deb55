#include "db/model/statement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "db/model/json.h"
#include "db/model/record.h"
#include "db/model/text.h"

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
  if (ValidUtf8(text) != text) return fmt::format("the {} is not UTF-8", what);
  if (Shorten(text, limit) == text) return std::nullopt;
  return fmt::format("the {} is longer than the limit of {}", what, Count(limit, "character"));
}

}  // namespace

std::string_view TopicName(Topic topic) { return kTopicNames.at(static_cast<size_t>(topic)); }

std::optional<Topic> ParseTopic(std::string_view name) {
  const auto* found = std::ranges::find(kTopicNames, name);
  if (found == kTopicNames.end()) return std::nullopt;
  return static_cast<Topic>(found - kTopicNames.begin());
}

std::vector<std::string> TypesOf(Topic topic) {
  if (topic == Topic::kAttestation) {
    return {"reproduced", "could_not_reproduce", "environment_note", "regression_observed"};
  }
  if (topic == Topic::kFlag) {
    return {"incorrect_result", "wrong_attribution", "license_issue", "comparability", "other"};
  }
  if (topic == Topic::kResolution) return {kResolved};
  return {kRetracted, kRestored};
}

Payload StatementPayload(const Statement& statement) {
  std::vector<std::string> members;  // In the canonical order of their keys.
  const auto add = [&](std::string_view key, std::string_view text) {
    members.push_back(fmt::format("\"{}\":{}", key, CanonicalString(text)));
  };
  if (statement.author) add("author", *statement.author);
  add("createdAt", FormatTime(statement.created_at));
  if (statement.measured_ns) {
    members.push_back("\"measuredNs\":" + CanonicalNumber(*statement.measured_ns));
  }
  add("note", statement.note);
  if (statement.resolves) add("resolves", statement.resolves->Text());
  add("runDigest", statement.run.Text());
  add("topic", TopicName(statement.topic));
  add("type", statement.type);
  if (statement.url) add("url", *statement.url);
  return {kStatementPayloadType, '{' + Join(members, ",") + '}'};
}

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
