#include "tests/fuzz/json_mutator.h"

#include <nlohmann/json.hpp>

#include <random>

#include "base/json.h"
#include "base/text.h"
#include "db/model/canonical_json.h"
#include "db/model/record.h"
#include "tests/fuzz/support.h"

namespace kerneldb::fuzz {
namespace {

constexpr std::string_view kOddValues = R"([
    null, true, false, [], {}, [[]], [null], 0, -0.0, 1, -1, 2, 0.5, 1e-7, 5e-324, 1e15, 1e308,
    -1e308, 4294967296, 9007199254740991, 9007199254740993, 18446744073709551615,
    "", " ", "0", "-1", "nan", "inf", "a", "a\u0000b", "\"\\\n", "é😀", "/", "a/1/b:2", "_", ".py",
    "1970-01-01T00:00Z", "9999-12-31T23:59:59.9999Z", "0.5us"])";

// The text of each manifest's digest, by where the manifest lies.
using Digests = std::map<const Json*, std::string>;

void ListValues(Json& value, std::vector<Json*>& values) {
  values.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& member : value) ListValues(member, values);
}

std::vector<Json*> ValuesIn(Json& root) {
  std::vector<Json*> values;
  for (Json& document : root) ListValues(document, values);
  return values;
}

Digests DigestsIn(Json& root) {
  Digests digests;
  for (const Json* value : ValuesIn(root)) {
    const auto kind = ParseKind(TextMember(*value, "kind").value_or(""));
    if (!kind) continue;
    digests[value] = RecordDigest(*kind, CanonicalJson(MemberOrNull(*value, "spec"))).Text();
  }
  return digests;
}

// A change reaches from an operation through a workload and a run to a statement.
void FollowDigests(Json& root, Digests before) {
  for (int links = 0; links < 3; ++links) {
    const Digests after = DigestsIn(root);
    if (after == before) return;
    for (const auto& [manifest, digest] : after) {
      if (!before.contains(manifest) || before[manifest] == digest) continue;
      for (Json* value : ValuesIn(root)) {
        if (value->is_string() && value->get_ref<std::string&>() == before[manifest]) {
          *value = digest;
        }
      }
    }
    before = after;
  }
}

void ChangeOneValue(Json& root, std::minstd_rand& random) {
  static const Json kOdd = Json::parse(kOddValues);
  const std::vector<Json*> values = ValuesIn(root);
  Json& value = *values[random() % values.size()];
  const Json other =
      random() % 3 == 0 ? *values[random() % values.size()] : kOdd[random() % kOdd.size()];
  const std::string text = other.is_string() ? other.get<std::string>() : "7";

  if (value.is_structured() && !value.empty() && random() % 4 != 0) {
    const auto member = std::next(value.begin(), random() % value.size());
    Json copy = *member;
    if (random() % 2 == 0) {
      value.erase(member);
    } else {
      (value.is_array() ? value.emplace_back() : value[text]) = std::move(copy);
    }
  } else if (value.is_string() && random() % 2 == 0) {
    constexpr size_t kLengths[] = {1, 99, 199, 499, 1999};  // Just under the schemas' limits.
    auto& own = value.get_ref<std::string&>();
    const std::string part = random() % 2 == 0 ? text : std::string(kLengths[random() % 5], 'x');
    own = ValidUtf8(own.replace(random() % (own.size() + 1), random() % 4, part));
  } else {
    value = other;
  }
}

// A list of the one document, or of the lines.
std::optional<Json> DocumentsOf(std::string_view text) {
  if (const auto document = Accepted([&] { return ParseJsonLine(text, "input"); })) {
    return Json::array({*document});
  }
  return Accepted([&] {
    Json lines = Json::array();
    for (const std::string& line : Split(Trim(text), '\n')) {
      lines.push_back(ParseJsonLine(line, "input"));
    }
    return lines;
  });
}

}  // namespace

std::optional<std::string> MutateJson(std::string_view text, unsigned seed) {
  std::optional<Json> documents = DocumentsOf(text);
  if (!documents) return std::nullopt;
  std::minstd_rand random(seed);
  const Digests before = DigestsIn(*documents);
  ChangeOneValue(*documents, random);
  FollowDigests(*documents, before);
  std::string changed;
  for (const Json& document : *documents) changed += document.dump() + '\n';
  return changed;
}

}  // namespace kerneldb::fuzz
