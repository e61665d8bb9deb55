#include "base/options.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb {

Options& Options::Add(std::string flag, std::string value) {
  values_[std::move(flag)].push_back(std::move(value));
  return *this;
}

std::vector<std::string> Options::Given() const {
  std::vector<std::string> flags;
  flags.reserve(values_.size());
  for (const auto& [flag, values] : values_) flags.push_back(flag);
  return flags;
}

std::vector<std::string> Options::Values(std::string_view flag) const {
  return Has(flag) ? values_.find(flag)->second : std::vector<std::string>();
}

std::optional<std::string> Options::Text(std::string_view flag) const {
  return Has(flag) ? std::optional(Values(flag).back()) : std::nullopt;
}

std::optional<std::string> Options::Name(std::string_view flag) const {
  RequireName(flag, Text(flag));
  return Text(flag);
}

std::optional<std::string> Options::Choice(std::string_view flag,
                                           const std::vector<std::string>& choices) const {
  const auto text = Text(flag);
  if (!text) return std::nullopt;
  if (std::ranges::count(choices, Lower(*text)) > 0) return Lower(*text);
  throw UsageError("--{} is one of {}; not '{}'", flag, Join(choices, ", "), *text);
}

std::optional<int64_t> Options::Integer(std::string_view flag, int64_t least) const {
  const auto text = Text(flag);
  if (!text) return std::nullopt;
  if (const auto number = ParseInteger(*text); number && *number >= least) return number;
  throw UsageError("--{} takes a whole number, at least {}; not '{}'", flag, least, *text);
}

std::optional<double> Options::PositiveNumber(std::string_view flag) const {
  const auto text = Text(flag);
  if (!text) return std::nullopt;
  if (const auto number = ParseNumber(*text); number > 0 && std::isfinite(*number)) return number;
  throw UsageError("--{} takes a number above 0; not '{}'", flag, *text);
}

std::optional<Time> Options::Date(std::string_view flag) const {
  const auto text = Text(flag);
  if (!text) return std::nullopt;
  if (const auto time = ParseTime(*text)) return time;
  throw UsageError("--{} takes a date such as 2026-03-05 or 2026-03-05T08:38:15Z; not '{}'", flag,
                   *text);
}

std::map<std::string, std::string> Options::Pairs(std::string_view flag) const {
  std::map<std::string, std::string> pairs;
  for (const std::string& text : Values(flag)) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError("--{} takes name=value; not '{}'", flag, text);
    }
    if (!pairs.emplace(ValidUtf8(text.substr(0, equals)), ValidUtf8(text.substr(equals + 1)))
             .second) {
      throw UsageError("--{} gives '{}' twice", flag, text.substr(0, equals));
    }
  }
  return pairs;
}

void RequireName(std::string_view flag, const std::optional<std::string>& name) {
  constexpr size_t kLongest = 100;
  if (!name || Shorten(ValidUtf8(*name), kLongest) == *name) return;
  throw UsageError("--{} takes UTF-8 text of at most {} characters", flag, kLongest);
}

}  // namespace kerneldb
