// A small schema language: what a JSON value must look like, and the check that it does.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string_view>

#include "db/import/manifest/place.h"
#include "db/model/json.h"

namespace kerneldb::manifest {

struct Field;

// Which texts are allowed. An empty set of characters allows any.
struct Spelling {
  std::string_view first;
  std::string_view rest;
  std::string_view description;
};

struct Shape {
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
  const Field* fields = nullptr;
  size_t field_count = 0;
};

struct Field {
  std::string_view name;
  Shape shape;
  bool required = false;
};

inline constexpr bool kRequired = true;

constexpr Shape Text(size_t longest, Spelling spelling = {}) {
  return {.type = Shape::Type::kText, .longest = longest, .spelling = spelling};
}
constexpr Shape Choice(std::string_view choices) {
  return {.type = Shape::Type::kChoice, .choices = choices};
}
constexpr Shape Object(std::span<const Field> fields) {
  return {.type = Shape::Type::kObject, .fields = fields.data(), .field_count = fields.size()};
}
constexpr Shape Several(Shape::Many many, Shape element) {
  element.many = many;
  return element;
}
constexpr Shape List(Shape element) { return Several(Shape::Many::kList, element); }
constexpr Shape FilledList(Shape element) { return Several(Shape::Many::kFilledList, element); }
// A list that Conform sorts and rids of duplicates.
constexpr Shape Set(Shape element) { return Several(Shape::Many::kSet, element); }
// An object whose keys are tokens.
constexpr Shape Map(Shape element) { return Several(Shape::Many::kMap, element); }

inline constexpr double kLargestInteger = 0x1p53 - 1;  // That a double tells from its neighbours.
inline constexpr Shape kBoolean{.type = Shape::Type::kBoolean};
inline constexpr Shape kDigest{.type = Shape::Type::kDigest};
inline constexpr Shape kInstant{.type = Shape::Type::kInstant};
inline constexpr Shape kAnything{.type = Shape::Type::kAnything};
inline constexpr Shape kAnyText{.type = Shape::Type::kText};
inline constexpr Shape kNumber{.type = Shape::Type::kNumber};
inline constexpr Shape kInteger{
    .type = Shape::Type::kInteger, .least = -kLargestInteger, .most = kLargestInteger};
inline constexpr Shape kSize{.type = Shape::Type::kInteger, .least = 0, .most = kLargestInteger};
inline constexpr Shape kToken{
    .type = Shape::Type::kText,
    .spelling = {"abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrstuvwxyz0123456789_",
                 "a lower-case letter, then such letters, digits and _"}};

// Throws unless `value` has the shape, and leaves it in the one form in which it is hashed.
void Conform(Json& value, const Shape& shape, const Place& place);

}  // namespace kerneldb::manifest
