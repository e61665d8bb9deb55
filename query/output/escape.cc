#include "query/output/escape.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <clocale>
#include <cwchar>

#include "db/model/text.h"

namespace kerneldb::query {
namespace {

// Calls visit(code point, its bytes) for each character of valid UTF-8.
template <class Visit>
void ForEachCharacter(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const int ones = std::countl_one(lead);
    const std::string_view bytes = text.substr(0, std::max(ones, 1));
    char32_t code = lead & (0x7F >> ones);
    for (const char next : bytes.substr(1)) code = code << 6 | (next & 0x3F);
    visit(code, bytes);
    text.remove_prefix(bytes.size());
  }
}

// DEL, the C1 controls, and the marks that reverse the direction of what follows them.
bool IsHighControl(char32_t code) {
  return (code >= 0x7F && code <= 0x9F) || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

bool IsPlainAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

size_t WidthOfCharacter(char32_t code) {
  if (code < 0x300) return 1;
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(kUtf8);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  return width < 0 ? 1 : width;
}

}  // namespace

std::string Printable(std::string_view text) {
  if (IsPlainAscii(text)) return std::string(text);
  std::string line;
  ForEachCharacter(ValidUtf8(text), [&](char32_t code, std::string_view bytes) {
    if (code == '\n' || code == '\t') line += ' ';
    if (code >= ' ' && !IsHighControl(code)) line += bytes;
  });
  return line;
}

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  ForEachCharacter(text, [&](char32_t code, std::string_view) { width += WidthOfCharacter(code); });
  return width;
}

std::string CutToWidth(std::string_view text, size_t width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  std::string cut;
  size_t used = 0;
  ForEachCharacter(text, [&](char32_t code, std::string_view bytes) {
    used += WidthOfCharacter(code);
    if (used < width) cut += bytes;
  });
  return cut + "…";
}

std::string CsvField(std::string_view text) {
  const bool is_formula = Trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0;
  std::string field = is_formula ? "'" : "";
  for (const char c : ValidUtf8(text)) field.append(c == '"' ? 2 : 1, c);
  // Some spreadsheets also split at a semicolon or a tab.
  return field.find_first_of(",\"\r\n;\t") == std::string::npos ? field : '"' + field + '"';
}

std::string MarkdownText(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (c == '<' || c == '>' || c == '&') {
      escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    // An underscore after a letter or digit cannot open emphasis.
    const bool opens = c == '_' && (escaped.empty() || std::isalnum(escaped.back() & 0xFF) == 0);
    if (opens || std::string_view("\\`*[]|~$#").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string PrintableJson(std::string_view json) {
  if (IsPlainAscii(json)) return std::string(json);
  std::string printable;
  ForEachCharacter(json, [&](char32_t code, std::string_view bytes) {
    printable +=
        IsHighControl(code) ? fmt::format("\\u{:04x}", static_cast<unsigned>(code)) : bytes;
  });
  return printable;
}

}  // namespace kerneldb::query
