#include "query/cli/help.h"

#include <fmt/core.h>

#include <array>

namespace kerneldb::query {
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

}  // namespace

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

}  // namespace kerneldb::query
