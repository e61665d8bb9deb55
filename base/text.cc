#include "base/text.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <simdjson.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

#include "base/error.h"

namespace kerneldb {
namespace {

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }

bool IsLowerOrDigit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

// The length of the character that `text` starts with, or 0 if it starts with none.
size_t SequenceLength(std::string_view text) {
  size_t length = 0;
  UChar32 character = 0;
  U8_NEXT(text.data(), length, text.size(), character);
  return character < 0 ? 0 : length;
}

template <class Number>
std::optional<Number> ParseWhole(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// The fewest edits that turn `wanted` into some part of `name`.
size_t DistanceToPart(std::string_view wanted, std::string_view name) {
  std::vector<size_t> edits(wanted.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  size_t fewest = edits.back();
  for (const char c : name) {
    size_t diagonal = 0;
    for (size_t i = 1; i < edits.size(); ++i) {
      const size_t replaced = diagonal + (wanted[i - 1] == c ? 0 : 1);
      diagonal = edits[i];
      edits[i] = std::min({replaced, edits[i] + 1, edits[i - 1] + 1});
    }
    fewest = std::min(fewest, edits.back());
  }
  return fewest;
}

}  // namespace

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::optional<int64_t> ParseInteger(std::string_view text) { return ParseWhole<int64_t>(text); }
std::optional<double> ParseNumber(std::string_view text) { return ParseWhole<double>(text); }

std::string Count(int64_t count, std::string_view noun, std::string_view plural) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", digits, noun)
                        : fmt::format("{} {}", digits, plural);
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::string ValidUtf8(std::string_view text) {
  if (IsUtf8(text)) return std::string(text);
  std::string valid;
  while (!text.empty()) {
    const size_t length = SequenceLength(text);
    valid += length > 0 ? text.substr(0, length) : "\uFFFD";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

std::string Shorten(std::string_view text, size_t characters) {
  size_t seen = 0;
  size_t last = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (U8_IS_TRAIL(text[i])) continue;
    if (++seen > characters) return std::string(text.substr(0, last)) + "…";
    last = i;
  }
  return std::string(text);
}

std::string Identifier(std::string_view name) {
  std::string identifier;
  for (const char c : Lower(name)) {
    if (!U8_IS_TRAIL(c)) identifier += IsLowerOrDigit(c) ? c : '_';
  }
  const bool starts_with_letter = !identifier.empty() && identifier.front() >= 'a';
  return starts_with_letter ? identifier : 'x' + identifier;
}

std::string Slug(std::string_view name) {
  constexpr size_t kLongest = 200;
  std::string slug;
  for (const char c : Lower(name)) {
    if (IsLowerOrDigit(c)) {
      slug += c;
    } else if (!slug.empty() && slug.back() != '-') {
      slug += '-';
    }
  }
  slug.resize(std::min(slug.size(), kLongest));
  if (slug.ends_with('-')) slug.pop_back();
  return slug.empty() ? "unnamed" : slug;
}

std::string Fold(std::string_view name) {
  std::string folded = Lower(name);
  std::erase_if(folded, [](char c) { return IsAscii(c) && !IsLowerOrDigit(c); });
  return folded;
}

// Each number is put behind its count of digits.
std::string NaturalKey(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  std::string key;
  for (size_t start = 0; (start = text.find_first_of(kDigits)) != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_not_of(kDigits, start), text.size());
    key += fmt::format("{}{:03}{}", Lower(text.substr(0, start)), end - start,
                       text.substr(start, end - start));
    text.remove_prefix(end);
  }
  return key + Lower(text);
}

std::string DidYouMean(std::string_view wanted, std::span<const std::string> names) {
  constexpr size_t kMostSuggestions = 3;
  const std::string folded = Fold(wanted);
  size_t fewest = std::min((folded.size() + 2) / 3, folded.size() / 2);
  std::vector<std::string> nearest;
  for (const std::string& name : names) {
    const size_t edits = DistanceToPart(folded, Fold(name));
    if (edits < fewest) nearest.clear();
    fewest = std::min(fewest, edits);
    if (edits == fewest) nearest.push_back(name);
  }
  if (nearest.empty()) return "";
  std::ranges::stable_sort(nearest, {}, &std::string::size);
  nearest.resize(std::min(nearest.size(), kMostSuggestions));
  return fmt::format("; did you mean '{}'?", Join(nearest, "' or '"));
}

namespace {

// Both of OpenSSL's functions write at most this much, and return how much they did, or -1.
std::string Transcode(decltype(&EVP_EncodeBlock) convert, std::string_view from) {
  std::string to(from.size() / 3 * 4 + 5, '\0');
  const int size =
      convert(reinterpret_cast<unsigned char*>(to.data()),
              reinterpret_cast<const unsigned char*>(from.data()), static_cast<int>(from.size()));
  to.resize(size < 0 ? 0 : size);
  return to;
}

}  // namespace

std::string ToBase64(std::string_view bytes) { return Transcode(EVP_EncodeBlock, bytes); }

std::optional<std::string> FromBase64(std::string_view text) {
  if (text.empty()) return "";
  std::string bytes = Transcode(EVP_DecodeBlock, text);
  // OpenSSL decodes the padding as zeros.
  const size_t padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (bytes.size() < padding) return std::nullopt;
  bytes.erase(bytes.size() - padding);
  if (ToBase64(bytes) != text) return std::nullopt;
  return bytes;
}

std::vector<std::string> SplitWords(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool separates = quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0;
    if (!separates && !in_word) words.emplace_back();
    in_word = !separates;
    if (separates) continue;
    if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = quote == 0 ? c : 0;
    } else {
      words.back() += c == '\\' && quote != '\'' && i + 1 < text.size() ? text[++i] : c;
    }
  }
  if (quote != 0) throw UsageError("a {} is not closed in: {}", quote, text);
  return words;
}

std::string JoinWords(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("+,-./:=@_").find(c) != std::string_view::npos;
  };
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) {
    const bool plain = !word.empty() && std::ranges::all_of(word, is_plain);
    quoted.push_back(plain ? word : "'" + Join(Split(word, '\''), "'\\''") + "'");
  }
  return Join(quoted, " ");
}

}  // namespace kerneldb
