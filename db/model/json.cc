#include "db/model/json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb {
namespace {

void AppendCanonical(const Json& value, std::string& out) {
  if (value.is_object()) {
    std::vector<const Json::object_t::value_type*> members;
    members.reserve(value.size());
    for (const auto& member : value.get_ref<const Json::object_t&>()) members.push_back(&member);
    std::ranges::sort(members, Utf16Less, &Json::object_t::value_type::first);
    out += '{';
    for (const auto* member : members) {
      if (member != members.front()) out += ',';
      out += CanonicalString(member->first);
      out += ':';
      AppendCanonical(member->second, out);
    }
    out += '}';
  } else if (value.is_array()) {
    out += '[';
    for (const Json& element : value) {
      if (&element != &value.front()) out += ',';
      AppendCanonical(element, out);
    }
    out += ']';
  } else if (value.is_string()) {
    out += CanonicalString(value.get_ref<const std::string&>());
  } else if (value.is_number()) {
    out += CanonicalNumber(value.get<double>());
  } else {
    out += value.dump();
  }
}

}  // namespace

// UTF-16 order differs from byte order in one way: U+E000..U+FFFF, whose UTF-8 starts with
// 0xEE or 0xEF, come after the surrogate pairs, whose UTF-8 starts with 0xF0..0xF4.
bool Utf16Less(std::string_view a, std::string_view b) {
  const auto weight = [](unsigned char byte) {
    return byte == 0xEE || byte == 0xEF ? byte + 0x10 : byte;
  };
  return std::ranges::lexicographical_compare(a, b, {}, weight, weight);
}

std::string CanonicalJson(const Json& value) {
  std::string out;
  AppendCanonical(value, out);
  return out;
}

std::string CanonicalNumber(double value) {
  if (!std::isfinite(value)) throw Error("a record cannot hold the number {}", value);
  if (std::abs(value) < 0x1p53 && value == std::trunc(value)) {
    return std::to_string(static_cast<int64_t>(value));
  }
  if (value < 0) return '-' + CanonicalNumber(-value);

  // The shortest digits, as d.ddde±xx; then ECMA-262's Number::toString places the point.
  std::array<char, 32> buffer{};
  const std::string_view text(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr);
  const size_t e = text.find('e');
  const int exponent = std::stoi(std::string(text.substr(e + 1)));
  if (exponent < -6 || exponent > 20) return fmt::format("{}e{:+}", text.substr(0, e), exponent);

  std::string digits(text.substr(0, e));
  std::erase(digits, '.');
  if (exponent < 0) return "0." + std::string(-exponent - 1, '0') + digits;
  const size_t whole = exponent + 1;
  return digits.size() > whole ? digits.insert(whole, ".")
                               : digits.append(whole - digits.size(), '0');
}

std::string CanonicalString(std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  const auto is_plain = [](unsigned char c) {
    return c >= 0x20 && c < 0x80 && c != '"' && c != '\\';
  };
  std::string out = "\"";
  out.reserve(text.size() + 2);
  if (std::ranges::all_of(text, is_plain)) return std::move(out.append(text) += '"');
  for (const char c : ValidUtf8(text)) {
    if (static_cast<unsigned char>(c) >= 0x20 && c != '"' && c != '\\') {
      out += c;
    } else if (const size_t i = kEscaped.find(c); i != std::string_view::npos) {
      out += {'\\', kLetters[i]};
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    }
  }
  return std::move(out += '"');
}

}  // namespace kerneldb
