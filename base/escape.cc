#include "base/escape.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unicode/utf8.h>

#include <algorithm>
#include <cctype>
#include <clocale>
#include <cwchar>

#include "base/text.h"

namespace kerneldb {
namespace {

// Calls visit(code point, its bytes) for each character of valid UTF-8.
template <class Visit>
void ForEachCharacter(std::string_view text, Visit visit) {
  for (size_t next = 0; next < text.size();) {
    const size_t start = next;
    UChar32 code = 0;
    U8_NEXT_OR_FFFD(text.data(), next, text.size(), code);
    visit(code, text.substr(start, next - start));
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

std::string JsonDocument(const Json& value, bool on_one_line) {
  const int indent = on_one_line ? -1 : 2;
  return PrintableJson(value.dump(indent, ' ', false, Json::error_handler_t::replace)) + '\n';
}

}  // namespace kerneldb
