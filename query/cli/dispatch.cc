#include "query/cli/dispatch.h"

#include <algorithm>
#include <new>

#include "db/model/error.h"
#include "db/model/text.h"
#include "query/cli/help.h"
#include "query/cli/invocation.h"
#include "query/output/terminal.h"

namespace kerneldb::query {
namespace {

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
