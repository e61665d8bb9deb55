#include "query/cli/command.h"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "base/containers.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {
namespace {

std::vector<Command>& Registry() {
  static std::vector<Command> commands;
  return commands;
}

}  // namespace

Registration::Registration(Command command) {
  const auto order = [](const Command& c) { return std::pair(c.purpose, c.name); };
  const auto place = std::ranges::upper_bound(Registry(), order(command), {}, order);
  Registry().insert(place, std::move(command));
}

const std::vector<Command>& Commands() { return Registry(); }

const Flags& SharedFlags() {
  static const Flags kFlags = {
      {"db", "FILE", "The database (else $KERNELDB_DB, else ./kerneldb.sqlite)"},
      {"format", "FORMAT",
       "table, csv, json, jsonl or markdown; for matrix, score and sql also latex"},
      {"as-of", "DATE", "Judge staleness as if today were DATE"},
      {.name = "help", .help = "Show this help", .letter = 'h'},
  };
  return kFlags;
}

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
    const std::vector<std::string> values = Values(flag.name);
    if (!flag.repeatable && !values.empty() && values.front() != value) {
      throw UsageError("--{} is given twice, as '{}' and '{}'", flag.name, values.front(), value);
    }
    Add(option.string_key, value);
  }
  if (Has("help")) return;

  if (operands_.size() < command.operands.least) {
    throw UsageError("{} needs {}", command.name, command.operands.usage);
  }
  if (operands_.size() > command.operands.most) {
    throw UsageError("unexpected argument '{}'", operands_[command.operands.most]);
  }
  std::vector<std::string> formats = {"table", "csv", "json", "jsonl", "markdown"};
  if (command.writes_latex) formats.emplace_back("latex");
  const std::string format = Choice("format", formats).value_or(formats.front());
  format_ = EnumNamed<Format>(formats, format).value();
  today_ = Date("as-of");
}

std::filesystem::path Invocation::DatabasePath() const {
  return Text("db").value_or(EnvironmentVariable("KERNELDB_DB").value_or("kerneldb.sqlite"));
}

store::Database Invocation::OpenDatabase(store::Access access) const {
  store::Database database(DatabasePath(), access);
  if (today_) database.SetToday(*today_);
  return database;
}

namespace {

std::string FlagLines(const Flags& flags) {
  std::string lines;
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter != 0 ? fmt::format("-{}, ", flag.letter) : "";
    lines += fmt::format("  {:<24} {}{}\n", fmt::format("{}--{} {}", letter, flag.name, flag.value),
                         flag.help, flag.repeatable ? " (repeatable)" : "");
  }
  return lines;
}

std::string ProgramHelp() {
  constexpr std::array kPurposes = {"Record", "Ask", "Vouch"};
  std::string help =
      "kerneldb checks, times and ranks compute kernels, and keeps the results in one SQLite "
      "file.\n\nUsage: kerneldb COMMAND [FLAGS]\n";
  const Command* previous = nullptr;
  for (const Command& command : Commands()) {
    if (previous == nullptr || previous->purpose != command.purpose) {
      help += fmt::format("\n{}:\n", kPurposes.at(static_cast<size_t>(command.purpose)));
    }
    help += fmt::format("  {:<12} {}\n", command.name, command.summary);
    previous = &command;
  }
  return help + "\nFlags, before or after the command:\n" +
         FlagLines(SharedFlags() + Flags{{"version", "", "Show the version"}}) +
         "\n`kerneldb COMMAND --help` gives a command's own flags, and an example.\n";
}

std::string CommandHelp(const Command& command) {
  std::string help = fmt::format("Usage: kerneldb {}{}{} [FLAGS]\n\n{}.\n", command.name,
                                 command.operands.usage.empty() ? "" : " ", command.operands.usage,
                                 command.summary);
  if (!command.details.empty()) help += fmt::format("\n{}\n", command.details);
  return help + fmt::format("\nFlags:\n{}\nExample:\n  {}\n",
                            FlagLines(command.flags + SharedFlags()), command.example);
}

using Words = std::vector<std::string>;

// Removes and returns the first word that is neither a flag nor a shared flag's value.
std::optional<std::string> TakeCommandName(Words& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    std::string word = words[i];
    if (!word.starts_with('-')) {
      words.erase(words.begin() + i);
      return word;
    }
    i += std::ranges::count_if(SharedFlags(), [&](const Flag& flag) {
      return !flag.value.empty() && word == "--" + std::string(flag.name);
    });
  }
  return std::nullopt;
}

const Command& FindCommand(const std::string& name) {
  Words names;
  for (const Command& command : Commands()) {
    if (command.name == name) return command;
    names.emplace_back(command.name);
  }
  throw UsageError("no command '{}'{}", name, DidYouMean(name, names));
}

Exit RunWithoutCommand(const Words& words) {
  const auto has = [&](const char* flag) { return std::ranges::count(words, flag) > 0; };
  if (has("--version")) {
    Print("kerneldb " KERNELDB_VERSION "\n");
  } else if (has("--help") || has("-h")) {
    Print(ProgramHelp());
  } else {
    Note(ProgramHelp());
    return Exit::kUsage;
  }
  return Exit::kDone;
}

// `help` is set to the command line that explains what was asked for.
Exit RunWords(Words& words, std::string& help) {
  std::optional<std::string> name = TakeCommandName(words);
  if (name == "help") {
    name = TakeCommandName(words);
    words.emplace_back("--help");
  }
  if (!name) return RunWithoutCommand(words);

  const Command& command = FindCommand(*name);
  help = fmt::format("kerneldb {} --help", command.name);
  const Invocation invocation(command, words);
  if (!invocation.Has("help")) return command.run(invocation);
  Print(CommandHelp(command));
  return Exit::kDone;
}

}  // namespace

Exit Dispatch(Words words) {
  std::string help = "kerneldb --help";
  try {
    const Exit status = RunWords(words, help);
    Flush();
    return status;
  } catch (const UsageError& error) {
    Complain(fmt::format("{}\nSee `{}`.", error.what(), help));
    return Exit::kUsage;
  } catch (const ClosedPipe&) {
    return Exit::kDone;
  } catch (const std::bad_alloc&) {
    Complain("out of memory");
  } catch (const std::exception& error) {
    Complain(error.what());
  }
  return Exit::kError;
}

}  // namespace kerneldb::query
