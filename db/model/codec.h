// Turns plain structs into JSON and back, from one list of their members.
//
// A struct gains both directions from one function beside it, which names each member once:
//
//   void Members(auto& json, Measurement& m) {
//     json("metric", m.metric);
//     json("sampleCount", m.sample_count);  // An optional is left out when it has no value.
//   }
//
// The encoder and the decoder both walk that list, so they cannot drift apart. Members are written
// in the order listed, with no tree between, and so the text is canonical if the keys are listed in
// alphabetical order. Whatever is hashed must list them so.
//
// This header brings in all of the JSON library, so only .cc files include it.
#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>
#include <span>
#include <variant>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "db/model/canonical_json.h"
#include "db/model/digest.h"

namespace kerneldb {

template <class T>
concept JsonText = std::same_as<T, std::string> || std::same_as<T, std::filesystem::path>;
template <class T>
concept JsonObject = requires { typename T::mapped_type; };
template <class T>
concept JsonList = std::ranges::range<T> && !JsonText<T> && !JsonObject<T>;
using NumberOrText = std::variant<int64_t, std::string>;

class Encoder {
 public:
  static constexpr bool kDecodes = false;

  template <class T>
  static void Write(std::string& out, const T& value) {
    if constexpr (std::same_as<T, bool>) {
      out += value ? "true" : "false";
    } else if constexpr (std::is_arithmetic_v<T>) {
      AppendNumber(out, static_cast<double>(value));
    } else if constexpr (JsonText<T>) {
      AppendString(out, static_cast<const std::string&>(value));
    } else if constexpr (std::same_as<T, Digest>) {
      out.append("\"sha256:").append(value.Hex()) += '"';
    } else if constexpr (std::same_as<T, Time>) {
      AppendString(out, FormatTime(value));
    } else if constexpr (std::same_as<T, NumberOrText>) {
      std::visit([&](const auto& held) { Write(out, held); }, value);
    } else if constexpr (JsonList<T>) {
      out += '[';
      for (const auto& element : value) {
        if (&element != &value.front()) out += ',';
        Write(out, element);
      }
      out += ']';
    } else if constexpr (JsonObject<T>) {
      std::vector<const typename T::value_type*> sorted;
      sorted.reserve(value.size());
      for (const auto& member : value) sorted.push_back(&member);
      std::ranges::sort(sorted, Utf16Less, &T::value_type::first);
      WriteObject(out, [&](Encoder& json) {
        for (const auto* member : sorted) json(member->first, member->second);
      });
    } else {
      // Members takes what the decoder can fill in, but an encoder only reads it.
      WriteObject(out, [&](Encoder& json) { Members(json, const_cast<T&>(value)); });
    }
  }

  void operator()(std::string_view key, const auto& value) { Write(Key(key), value); }
  template <class T>
  void operator()(std::string_view key, const std::optional<T>& value) {
    if (value) (*this)(key, *value);
  }

  // For a list or a map that is left out when it is empty.
  void UnlessEmpty(std::string_view key, const auto& value) {
    if (!value.empty()) (*this)(key, value);
  }

  // For an enum, which is written as its entry in `names`.
  void Named(std::string_view key, const auto& value, std::span<const std::string_view> names) {
    AppendString(Key(key), names[static_cast<size_t>(value)]);
  }

  // For members of the same struct that JSON has in an object of their own. `members` is given the
  // encoder of that object.
  void Group(std::string_view key, const auto& members) { WriteObject(Key(key), members); }
  void GroupUnlessEmpty(std::string_view key, const auto& members) {
    const size_t start = out_.size();
    Group(key, members);
    if (out_.ends_with("{}")) out_.resize(start);
  }

 private:
  explicit Encoder(std::string& out) : out_(out) {}

  static void WriteObject(std::string& out, const auto& members) {
    Encoder object(out += '{');
    members(object);
    out += '}';
  }

  std::string& Key(std::string_view key) {
    if (out_.back() != '{') out_ += ',';
    AppendString(out_, key);
    return out_ += ':';
  }

  std::string& out_;
};

// What to do with a member that a struct has no place for.
enum class UnknownMembers { kIgnore, kRefuse };

// A member that is absent or null keeps the value that it had. One of the wrong type is an Error.
class Decoder {
 public:
  static constexpr bool kDecodes = true;

  Decoder(const Json& object, UnknownMembers unknown) : object_(object), unknown_(unknown) {}

  // `key` is what `json` is called in messages.
  template <class T>
  void Read(std::string_view key, const Json& json, T& value) const {
    if constexpr (std::same_as<T, bool>) {
      Require(json.is_boolean(), key, "true or false");
      value = json;
    } else if constexpr (std::integral<T>) {
      const double number = json.is_number() ? json.get<double>() : NAN;
      const double limit = std::ldexp(1, std::numeric_limits<T>::digits);
      Require(number == std::trunc(number) && std::abs(number) < limit, key, "a whole number");
      value = static_cast<T>(number);
    } else if constexpr (std::floating_point<T>) {
      Require(json.is_number(), key, "a number");
      value = json;
    } else if constexpr (JsonText<T>) {
      value = TextOf(key, json);
    } else if constexpr (std::same_as<T, Digest>) {
      value = Required(Digest::Parse(TextOf(key, json)), key, "sha256: and 64 hex digits");
    } else if constexpr (std::same_as<T, Time>) {
      value = Required(ParseTime(TextOf(key, json)), key, "a time such as 2026-03-05T08:38:15Z");
    } else if constexpr (std::same_as<T, NumberOrText>) {
      value = json.is_string() ? NumberOrText("") : NumberOrText();
      std::visit([&](auto& held) { Read(key, json, held); }, value);
    } else if constexpr (JsonList<T>) {
      Require(json.is_array(), key, "a list");
      if constexpr (requires { value.resize(0); }) value.resize(json.size());
      Require(json.size() == value.size(), key, "a list of another length");
      for (size_t i = 0; i < value.size(); ++i) Read(key, json[i], value[i]);
    } else if constexpr (JsonObject<T>) {
      Require(json.is_object(), key, "an object");
      for (const auto& [name, member] : json.get_ref<const Json::object_t&>()) {
        Read(name, member, value[name]);
      }
    } else {
      ReadObject(key, json, [&](Decoder& object) { Members(object, value); });
    }
  }

  void operator()(std::string_view key, auto& value) {
    if (const Json* member = Find(key)) Read(key, *member, value);
  }
  template <class T>
  void operator()(std::string_view key, std::optional<T>& value) {
    if (const Json* member = Find(key)) Read(key, *member, value.emplace());
  }

  void UnlessEmpty(std::string_view key, auto& value) { (*this)(key, value); }

  template <class Enum>
  void Named(std::string_view key, Enum& value, std::span<const std::string_view> names) {
    const Json* member = Find(key);
    if (member == nullptr) return;
    const auto found = std::ranges::find(names, TextOf(key, *member));
    if (found == names.end()) {
      Require(false, key,
              "one of " + Join(std::vector<std::string>(names.begin(), names.end()), ", "));
    }
    value = static_cast<Enum>(found - names.begin());
  }

  void Group(std::string_view key, const auto& members) {
    if (const Json* member = Find(key)) ReadObject(key, *member, members);
  }
  void GroupUnlessEmpty(std::string_view key, const auto& members) { Group(key, members); }

 private:
  static void Require(bool holds, std::string_view key, std::string_view form) {
    if (!holds) throw Error("{} must be {}", key, form);
  }
  template <class T>
  static T Required(const std::optional<T>& value, std::string_view key, std::string_view form) {
    Require(value.has_value(), key, form);
    return *value;
  }
  static const std::string& TextOf(std::string_view key, const Json& json) {
    Require(json.is_string(), key, "text");
    return json.get_ref<const std::string&>();
  }

  void ReadObject(std::string_view key, const Json& json, const auto& members) const {
    Require(json.is_object(), key, "an object");
    Decoder object(json, unknown_);
    members(object);
    if (unknown_ == UnknownMembers::kIgnore) return;
    for (const auto& [name, member] : json.get_ref<const Json::object_t&>()) {
      if (std::ranges::count(object.known_, name) > 0) continue;
      throw Error("{} has no member '{}'{}", key, name, DidYouMean(name, object.known_));
    }
  }

  const Json* Find(std::string_view key) {
    if (unknown_ == UnknownMembers::kRefuse) known_.emplace_back(key);
    const auto member = object_.find(key);
    return member == object_.end() || member->is_null() ? nullptr : &*member;
  }

  const Json& object_;
  UnknownMembers unknown_;
  std::vector<std::string> known_;
};

std::string Encode(const auto& value) {
  constexpr size_t kUsualSize = 1000;
  std::string text;
  text.reserve(kUsualSize);
  Encoder::Write(text, value);
  return text;
}

// `name` is what the whole is called in messages.
template <class T>
T Decode(const Json& json, std::string_view name,
         UnknownMembers unknown = UnknownMembers::kIgnore) {
  T value{};
  Decoder(json, unknown).Read(name, json, value);
  return value;
}

}  // namespace kerneldb
