#include "db/bundle/schema.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "db/model/canonical_json.h"
#include "db/model/digest.h"

namespace kerneldb::bundle {

std::string Place::Text() const {
  if (parent_ == nullptr) return std::string(name_);
  const bool is_first = parent_->parent_ == nullptr;
  if (is_index_) return fmt::format("{}{}[{}]", parent_->Text(), is_first ? ": " : "", index_);
  return parent_->Text() + (is_first ? ": " : ".") + Shorten(name_, 80);
}

void Place::Refuse(std::string_view cause) const { throw Error("{}: {}", Text(), cause); }

namespace {

using Many = Schema::Many;
using Type = Schema::Type;

constexpr std::string_view kDigits = "0123456789";

[[noreturn]] void Expected(std::string_view wanted, const Json& found, const Place& place) {
  const std::string shown = found.is_string()
                                ? CanonicalString(Shorten(found.get_ref<const std::string&>(), 80))
                            : found.is_array()        ? "a list of " + std::to_string(found.size())
                            : found.is_object()       ? "an object"
                            : found.is_number_float() ? fmt::format("{}", found.get<double>())
                                                      : CompactJson(found);
  place.Refuse(fmt::format("expected {}, but found {}", wanted, shown));
}

bool MadeOf(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

const std::string& TextOf(const Json& value, const Place& place) {
  if (!value.is_string()) Expected("text in quotes", value, place);
  return value.get_ref<const std::string&>();
}

void CheckText(const std::string& text, const Schema& schema, const Place& place) {
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  if (text.size() > schema.longest &&
      std::cmp_greater(std::ranges::count_if(text, starts_character), schema.longest)) {
    place.Refuse(fmt::format("longer than the limit of {}", Count(schema.longest, "character")));
  }
  const Spelling& spelling = schema.spelling;
  if (spelling.first.empty()) return;
  if (!MadeOf(text, spelling.rest) || !MadeOf({text.data(), 1}, spelling.first)) {
    Expected(spelling.description, text, place);
  }
}

void ConformNumber(Json& value, const Schema& schema, const Place& place) {
  const bool whole = schema.type == Type::kInteger;
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (!std::isfinite(number) || (whole && number != std::trunc(number))) {
    Expected(whole ? "a whole number" : "a finite number", value, place);
  }
  if (number < schema.least) {
    const bool positive = schema.least > 0 && schema.least < 1;
    Expected(positive ? "more than 0" : "at least " + CanonicalNumber(schema.least), value, place);
  }
  if (number > schema.most) Expected("at most " + CanonicalNumber(schema.most), value, place);
  if (whole) value = static_cast<int64_t>(number);
}

// The point is moved in the text, since 1.1 × 1e6 is no whole number in binary.
void ConformDuration(Json& value, const Place& place) {
  if (!value.is_string()) return ConformNumber(value, kSize, place);
  const std::string_view text = value.get_ref<const std::string&>();
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string_view unit = Trim(text.substr(number.size()));
  const std::optional<double> scale = NanosecondsPer(unit == "µs" ? "us" : unit);
  std::vector<std::string> parts = Split(number, '.');
  if (!scale || parts.size() > 2 || !MadeOf(parts.front(), kDigits) ||
      !MadeOf(parts.back(), kDigits)) {
    Expected("a duration such as 5.94ms, in ns, us, ms or s", value, place);
  }
  parts.resize(2);
  const size_t places = std::lround(std::log10(*scale));
  if (parts[1].find_first_not_of('0', places) != std::string::npos) {
    Expected("a duration in whole nanoseconds", value, place);
  }
  parts[1].resize(places, '0');
  const std::optional<int64_t> nanoseconds = ParseInteger(parts[0] + parts[1]);
  if (!nanoseconds) Expected("a shorter duration", value, place);
  value = *nanoseconds;
  ConformNumber(value, kSize, place);
}

// Stricter than ParseTime: no zone but Z, and no leap second.
bool IsInstant(std::string_view text) {
  constexpr size_t kTime = 10;
  constexpr size_t kSeconds = 17;
  return text.size() >= kSeconds && text[kTime] == 'T' && text.back() == 'Z' &&
         MadeOf(text, "0123456789-:.TZ") && !text.substr(kSeconds).starts_with('6') &&
         ParseTime(text);
}

void ConformObject(Json& value, std::span<const FieldSchema> fields, const Place& place) {
  if (!value.is_object()) Expected("an object", value, place);
  auto& members = value.get_ref<Json::object_t&>();
  for (auto& [name, member] : members) {
    const auto field = std::ranges::find(fields, name, &FieldSchema::name);
    if (field == fields.end()) {
      std::vector<std::string> known;
      for (const FieldSchema& f : fields) known.emplace_back(f.name);
      const std::string hint = DidYouMean(name, known);
      Place(place, name).Refuse("unknown field" + (hint.empty() ? "; remove it" : hint));
    }
    Conform(member, field->schema, {place, name});
  }
  for (const FieldSchema& field : fields) {
    if (field.required && !members.contains(field.name)) {
      Place(place, field.name).Refuse("this field is missing, and is required");
    }
  }
}

void ConformOne(Json& value, const Schema& schema, const Place& place) {
  switch (schema.type) {
    case Type::kBoolean:
      if (!value.is_boolean()) Expected("true or false", value, place);
      return;
    case Type::kInteger:
    case Type::kNumber:
      return ConformNumber(value, schema, place);
    case Type::kText:
      return CheckText(TextOf(value, place), schema, place);
    case Type::kChoice:
      if (const std::vector<std::string> choices = Split(schema.choices, ' ');
          std::ranges::find(choices, TextOf(value, place)) == choices.end()) {
        Expected((choices.size() > 1 ? "one of " : "") + Join(choices, ", "), value, place);
      }
      return;
    case Type::kDigest:
      if (!Digest::Parse(TextOf(value, place))) {
        Expected("a digest: sha256: and 64 lower-case hex digits", value, place);
      }
      return;
    case Type::kCommit:
      if (const std::string& text = TextOf(value, place);
          text.size() != 40 || !MadeOf(text, "0123456789abcdef")) {
        Expected("a commit: 40 lower-case hex digits", value, place);
      }
      return;
    case Type::kDuration:
      return ConformDuration(value, place);
    case Type::kDimension:
      return ConformOne(value, value.is_string() ? kToken : kSize, place);
    case Type::kInstant:
      // Python writes UTC so. The schemas have one spelling, since the text is hashed.
      if (const std::string& text = TextOf(value, place); text.ends_with("+00:00")) {
        value = text.substr(0, text.rfind('+')) + 'Z';
      }
      if (!IsInstant(TextOf(value, place))) {
        Expected("a time in UTC since 1970, such as 2026-03-05T08:38:15Z", value, place);
      }
      return;
    case Type::kObject:
      return ConformObject(value, {schema.fields, schema.field_count}, place);
    case Type::kAnything:
      return;
  }
}

void ConformList(Json& value, const Schema& schema, const Place& place) {
  if (!value.is_array()) Expected("a list", value, place);
  if (schema.many == Many::kFilledList && value.empty()) {
    Expected("at least one item", value, place);
  }
  if (schema.many == Many::kPair && value.size() != 2) Expected("two items", value, place);
  auto& items = value.get_ref<Json::array_t&>();
  for (size_t i = 0; i < items.size(); ++i) ConformOne(items[i], schema, {place, i});
  if (schema.many != Many::kSet) return;

  auto texts = value.get<std::vector<std::string>>();
  std::ranges::sort(texts, Utf16Less);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  value = texts;
}

void ConformMap(Json& value, const Schema& schema, const Place& place) {
  const Schema key_schema = schema.many == Many::kMap          ? kToken
                            : schema.many == Many::kMapOfNames ? Text(200)
                                                               : kAnyText;
  if (!value.is_object()) Expected("an object", value, place);
  for (auto& [key, member] : value.get_ref<Json::object_t&>()) {
    const Place here(place, key);
    CheckText(key, key_schema, here);
    ConformOne(member, schema, here);
  }
}

}  // namespace

void Conform(Json& value, const Schema& schema, const Place& place) {
  if (schema.many == Many::kOne) {
    ConformOne(value, schema, place);
  } else if (schema.many >= Many::kMap) {
    ConformMap(value, schema, place);
  } else {
    ConformList(value, schema, place);
  }
}

}  // namespace kerneldb::bundle
