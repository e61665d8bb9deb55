#include "db/model/canonical_json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace kerneldb {

// ECMA-262's Number::toString: the shortest digits that read back, with an exponent only outside
// [1e-6, 1e21).
void AppendNumber(std::string& out, double value) {
  if (!std::isfinite(value)) throw Error("a record cannot hold the number {}", value);
  std::array<char, 32> buffer{};
  const auto print = [&](auto... what) {
    return std::string_view(buffer.data(),
                            std::to_chars(buffer.begin(), buffer.end(), what...).ptr);
  };
  const double size = std::abs(value);
  if (size < 0x1p53 && value == std::trunc(value)) {
    out += print(static_cast<int64_t>(value));
  } else if (size >= 1e-6 && size < 0x1p53) {
    out += print(value, std::chars_format::fixed);
  } else {
    const std::string_view text = print(value, std::chars_format::scientific);
    const size_t e = text.find('e');
    const int exponent = std::stoi(std::string(text.substr(e + 1)));
    if (exponent < 0 || exponent > 20) {
      out += fmt::format("{}e{:+}", text.substr(0, e), exponent);
    } else {  // `fixed` would give these their exact digits, not the shortest and then zeros.
      std::string digits(text.substr(0, e));
      std::erase(digits, '.');
      digits.resize(exponent + (value < 0 ? 2 : 1), '0');
      out += digits;
    }
  }
}

void AppendString(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  static constexpr auto kIsPlain = [] {
    std::array<bool, 256> is_plain{};
    for (int c = 0x20; c < 0x80; ++c) is_plain[c] = c != '"' && c != '\\';
    return is_plain;
  }();
  out += '"';
  if (std::ranges::all_of(text, [](unsigned char c) { return kIsPlain[c]; })) {
    out += text;
  } else {
    for (const char c : ValidUtf8(text)) {
      if (const auto byte = static_cast<unsigned char>(c); kIsPlain[byte] || byte >= 0x80) {
        out += c;
      } else if (const size_t i = kEscaped.find(c); i != std::string_view::npos) {
        out += {'\\', kLetters[i]};
      } else {
        out += fmt::format("\\u{:04x}", static_cast<int>(c));
      }
    }
  }
  out += '"';
}

namespace {

void AppendJson(std::string& out, const Json& value);

void AppendMembers(std::string& out, const Json::object_t& members) {
  using Member = Json::object_t::value_type;
  const auto append = [&](const Member& member) {
    if (out.back() != '{') out += ',';
    AppendString(out, member.first);
    AppendJson(out += ':', member.second);
  };
  out += '{';
  if (std::ranges::is_sorted(members, Utf16Less, &Member::first)) {
    std::ranges::for_each(members, append);
  } else {
    std::vector<const Member*> sorted;
    for (const Member& member : members) sorted.push_back(&member);
    std::ranges::sort(sorted, Utf16Less, &Member::first);
    for (const Member* member : sorted) append(*member);
  }
  out += '}';
}

void AppendJson(std::string& out, const Json& value) {
  if (value.is_object()) {
    AppendMembers(out, value.get_ref<const Json::object_t&>());
  } else if (value.is_array()) {
    out += '[';
    for (const Json& element : value) {
      if (&element != &value.front()) out += ',';
      AppendJson(out, element);
    }
    out += ']';
  } else if (value.is_string()) {
    AppendString(out, value.get_ref<const std::string&>());
  } else if (value.is_number()) {
    AppendNumber(out, value.get<double>());
  } else {
    out += CompactJson(value);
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
  AppendJson(out, value);
  return out;
}

std::string CanonicalNumber(double value) {
  std::string out;
  AppendNumber(out, value);
  return out;
}

std::string CanonicalString(std::string_view text) {
  std::string out;
  AppendString(out, text);
  return out;
}

}  // namespace kerneldb
