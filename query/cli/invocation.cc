#include "query/cli/invocation.h"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include <algorithm>
#include <cstdlib>

#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb::query {
namespace {

namespace po = boost::program_options;

std::vector<po::option> ParseWords(const Flags& flags, const std::vector<std::string>& words) {
  po::options_description description;
  std::vector<std::string> names;
  for (const Flag& flag : flags) {
    std::string name(flag.name);
    names.push_back("--" + name);
    if (flag.letter != 0) name += {',', flag.letter};
    description.add_options()(name.c_str(), new po::untyped_value(flag.value.empty()));
  }
  // An abbreviation would stop working when a later release adds a flag that begins alike.
  constexpr int kStyle =
      po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words).options(description).style(kStyle).run().options;
  } catch (const po::unknown_option& error) {
    const std::string name = Split(error.get_option_name(), '=').front();
    throw UsageError("no flag {}{}", name, DidYouMean(name, names));
  } catch (const po::error& error) {
    throw UsageError("{}", error.what());
  }
}

}  // namespace

Invocation::Invocation(const Command& command, const std::vector<std::string>& words) {
  const Flags flags = command.flags + SharedFlags();
  for (const po::option& option : ParseWords(flags, words)) {
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (option.string_key.empty()) {
      operands_.push_back(value);
      continue;
    }
    const Flag& flag = *std::ranges::find(flags, option.string_key, &Flag::name);
    if (!flag.value.empty() && value.empty()) {
      throw UsageError("--{} needs a {}", flag.name, flag.value);
    }
    std::vector<std::string>& values = values_[option.string_key];
    if (!flag.repeatable && !values.empty() && values.front() != value) {
      throw UsageError("--{} is given twice, as '{}' and '{}'", flag.name, values.front(), value);
    }
    values.push_back(value);
  }
  if (Has("help")) return;

  if (operands_.size() < command.operands.least) {
    throw UsageError("{} needs {}", command.name, command.operands.usage);
  }
  if (operands_.size() > command.operands.most) {
    throw UsageError("unexpected argument '{}'", operands_[command.operands.most]);
  }
  const std::vector<std::string> formats = {"table", "csv", "json", "jsonl", "markdown"};
  const std::string format = Choice("format", formats).value_or(formats.front());
  format_ = static_cast<Format>(std::ranges::find(formats, format) - formats.begin());
  today_ = Date("as-of");
}

std::vector<std::string> Invocation::Values(std::string_view flag) const {
  return Has(flag) ? values_.find(flag)->second : std::vector<std::string>();
}

std::optional<std::string> Invocation::Text(std::string_view flag) const {
  return Has(flag) ? std::optional(Values(flag).back()) : std::nullopt;
}

std::optional<std::string> Invocation::Name(std::string_view flag) const {
  constexpr size_t kLongest = 100;
  auto text = Text(flag);
  if (!text || Shorten(ValidUtf8(*text), kLongest) == *text) return text;
  throw UsageError("--{} takes UTF-8 text of at most {} characters", flag, kLongest);
}

std::optional<std::string> Invocation::Choice(std::string_view flag,
                                              const std::vector<std::string>& choices) const {
  const auto text = Text(flag);
  if (!text) return std::nullopt;
  if (std::ranges::count(choices, Lower(*text)) > 0) return Lower(*text);
  throw UsageError("--{} is one of {}; not '{}'", flag, Join(choices, ", "), *text);
}

std::optional<int64_t> Invocation::Integer(std::string_view flag, int64_t least) const {
  const auto text = Text(flag);
  if (!text) return std::nullopt;
  if (const auto number = ParseInteger(*text); number && *number >= least) return number;
  throw UsageError("--{} takes a whole number, at least {}; not '{}'", flag, least, *text);
}

std::optional<Time> Invocation::Date(std::string_view flag) const {
  const auto text = Text(flag);
  if (!text) return std::nullopt;
  if (const auto time = ParseTime(*text)) return time;
  throw UsageError("--{} takes a date such as 2026-03-05 or 2026-03-05T08:38:15Z; not '{}'", flag,
                   *text);
}

std::map<std::string, std::string> Invocation::Pairs(std::string_view flag) const {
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

std::filesystem::path Invocation::DatabasePath() const {
  const char* variable = std::getenv("KERNELDB_DB");
  return Text("db").value_or(variable != nullptr && *variable != '\0' ? variable
                                                                      : "kerneldb.sqlite");
}

store::Database Invocation::OpenDatabase(store::Access access) const {
  store::Database database(
      DatabasePath(), access,
      Has("dry-run") ? store::Upgrade::kInTemporaryCopy : store::Upgrade::kInPlace);
  if (today_) database.SetToday(*today_);
  return database;
}

}  // namespace kerneldb::query
