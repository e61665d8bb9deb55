#include "base/escape.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unicode/utf8.h>

#include <algorithm>
#include <cctype>
#include <clocale>
#include <cwchar>
#include <map>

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

// After a space or a comma; or else before a kernel's macros, or after a part of its name.
size_t PlaceToBreak(const std::string& line) {
  if (const size_t gap = line.find_last_of(" ,"); gap != std::string::npos) return gap + 1;
  if (const size_t bracket = line.rfind('['); bracket != std::string::npos && bracket > 0) {
    return bracket;
  }
  const size_t joint = line.find_last_of("_-");
  return joint == std::string::npos ? line.size() : joint + 1;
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

std::vector<std::string> WrapToWidth(std::string_view text, size_t width) {
  std::vector<std::string> lines(1);
  size_t used = 0;
  ForEachCharacter(text, [&](char32_t code, std::string_view bytes) {
    if (used > 0 && used + WidthOfCharacter(code) > width) {
      const std::string full = lines.back();
      const size_t end = code == ' ' ? full.size() : PlaceToBreak(full);
      lines.back() = Trim(full.substr(0, end));
      used = DisplayWidth(lines.emplace_back(full.substr(end)));
      if (code == ' ') return;
    }
    lines.back() += bytes;
    used += WidthOfCharacter(code);
  });
  return lines;
}

std::string CsvField(std::string_view text) {
  const bool is_formula = Trim(text).substr(0, 1).find_first_of("=+-@") == 0 ||
                          text.starts_with('\t') || text.starts_with('\r');
  std::string field = ValidUtf8(text);
  if (is_formula) field.insert(0, 1, '\'');
  // Some spreadsheets also split at a semicolon or a tab. This is not find_first_of, which calls
  // memchr for each character, and so would slow a large CSV down.
  const auto needs_quotes = [](char c) {
    return c == ',' || c == '"' || c == '\r' || c == '\n' || c == ';' || c == '\t';
  };
  if (std::ranges::none_of(field, needs_quotes)) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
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

// BibTeX counts braces even after a backslash, so those are spelled out.
std::string LatexText(std::string_view text) {
  constexpr std::string_view kSpelledOut = "\\{}~^<>|";
  constexpr std::string_view kNames[] = {"backslash",   "braceleft", "braceright", "asciitilde",
                                         "asciicircum", "less",      "greater",    "bar"};
  std::string latex;
  for (const char c : Printable(text)) {
    if (const size_t i = kSpelledOut.find(c); i != std::string_view::npos) {
      latex += fmt::format("\\text{}{{}}", kNames[i]);
      continue;
    }
    if (std::string_view("#$%&_").find(c) != std::string_view::npos) latex += '\\';
    latex += c;
  }
  return latex;
}

std::string LatexCell(std::string_view text) {
  static const std::map<char32_t, std::string_view> kSymbols = {{U'×', R"($\times$)"},
                                                                {U'µ', R"($\mu$)"},
                                                                {U'±', R"($\pm$)"},
                                                                {U'·', R"($\cdot$)"},
                                                                {U'–', "--"}};
  // A bracket or a star at the start of a row would belong to the line break before it.
  std::string cell = text.find_first_of("[*") == 0 ? "{}" : "";
  ForEachCharacter(LatexText(text), [&](char32_t code, std::string_view bytes) {
    const auto symbol = kSymbols.find(code);
    cell += symbol == kSymbols.end() ? bytes : symbol->second;
  });
  return cell;
}

std::string PrintableJson(std::string_view json) {
  if (IsPlainAscii(json)) return std::string(json);
  std::string printable;
  size_t copied = 0;
  ForEachCharacter(json, [&](char32_t code, std::string_view bytes) {
    if (!IsHighControl(code)) return;
    const size_t at = bytes.data() - json.data();
    printable += json.substr(copied, at - copied);
    printable += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    copied = at + bytes.size();
  });
  return printable.append(json.substr(copied));
}

std::string JsonDocument(const Json& value, bool on_one_line) {
  const int indent = on_one_line ? -1 : 2;
  return PrintableJson(value.dump(indent, ' ', false, Json::error_handler_t::replace)) + '\n';
}

}  // namespace kerneldb
