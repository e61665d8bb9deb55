#include "db/model/canonical_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "db/model/error.h"
#include "db/model/text.h"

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

}  // namespace kerneldb
