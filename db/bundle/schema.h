// A small schema language: what a JSON value must look like, and the check that it does.
//
// A JSON Schema validator would only say yes or no. This one also brings a value into the one form
// in which it is hashed, and its messages name the field and suggest the name that was meant.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "base/json.h"

namespace kerneldb::bundle {

// Where a value lies, as a chain to the document's root that is spelled out only for a message. It
// refers to its parent and its name, which must outlive it.
class Place {
 public:
  explicit Place(std::string_view document) : name_(document) {}
  Place(const Place& parent, std::string_view key) : parent_(&parent), name_(key) {}
  Place(const Place& parent, size_t index) : parent_(&parent), index_(index), is_index_(true) {}

  std::string Text() const;  // "bundle.json: runs[3].run.spec"
  [[noreturn]] void Refuse(std::string_view cause) const;

 private:
  const Place* parent_ = nullptr;
  std::string_view name_;
  size_t index_ = 0;
  bool is_index_ = false;
};

struct FieldSchema;

// Which texts are allowed. An empty set of characters allows any.
struct Spelling {
  std::string_view first;
  std::string_view rest;
  std::string_view description;
};

struct Schema {
  enum class Type {
    kBoolean,
    kInteger,
    kNumber,
    kText,
    kChoice,
    kDigest,
    kCommit,
    kDuration,   // Whole nanoseconds, or a text such as "5.94 ms", which becomes them.
    kDimension,  // A size, or the name of an axis.
    kInstant,
    kObject,
    kAnything,  // Checked by whoever reads it.
  };
  // The maps come last. Their keys are tokens, texts of up to 200 characters, or any texts.
  enum class Many { kOne, kList, kFilledList, kPair, kSet, kMap, kMapOfNames, kMapOfAnyKeys };

  Type type{};
  Many many = Many::kOne;
  size_t longest = std::numeric_limits<size_t>::max();  // In characters.
  Spelling spelling;
  std::string_view choices;  // With spaces between.
  double least = std::numeric_limits<double>::lowest();
  double most = std::numeric_limits<double>::max();
  const FieldSchema* fields = nullptr;
  size_t field_count = 0;
};

struct FieldSchema {
  std::string_view name;
  Schema schema;
  bool required = false;
};

inline constexpr bool kRequired = true;

constexpr Schema Text(size_t longest, Spelling spelling = {}) {
  return {.type = Schema::Type::kText, .longest = longest, .spelling = spelling};
}
constexpr Schema Choice(std::string_view choices) {
  return {.type = Schema::Type::kChoice, .choices = choices};
}
constexpr Schema Object(std::span<const FieldSchema> fields) {
  return {.type = Schema::Type::kObject, .fields = fields.data(), .field_count = fields.size()};
}
constexpr Schema Several(Schema::Many many, Schema element) {
  element.many = many;
  return element;
}
constexpr Schema List(Schema element) { return Several(Schema::Many::kList, element); }
constexpr Schema FilledList(Schema element) { return Several(Schema::Many::kFilledList, element); }
// A list that Conform sorts and rids of duplicates.
constexpr Schema Set(Schema element) { return Several(Schema::Many::kSet, element); }
// An object whose keys are tokens.
constexpr Schema Map(Schema element) { return Several(Schema::Many::kMap, element); }

inline constexpr Schema kBoolean{.type = Schema::Type::kBoolean};
inline constexpr Schema kDigest{.type = Schema::Type::kDigest};
inline constexpr Schema kInstant{.type = Schema::Type::kInstant};
inline constexpr Schema kAnything{.type = Schema::Type::kAnything};
inline constexpr Schema kAnyText{.type = Schema::Type::kText};
inline constexpr Schema kNumber{.type = Schema::Type::kNumber};
inline constexpr Schema kInteger{
    .type = Schema::Type::kInteger, .least = -kLargestInteger, .most = kLargestInteger};
inline constexpr Schema kSize{.type = Schema::Type::kInteger, .least = 0, .most = kLargestInteger};
inline constexpr Schema kToken{
    .type = Schema::Type::kText,
    .spelling = {"abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrstuvwxyz0123456789_",
                 "a lower-case letter, then such letters, digits and _"}};

// Throws an Error unless `value` fits the schema, and leaves it in the one form in which it is
// hashed.
void Conform(Json& value, const Schema& schema, const Place& place);

}  // namespace kerneldb::bundle
