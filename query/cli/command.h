// The command line: how a command describes itself, how its words are parsed, and how it is called.
//
// Each file in commands/ registers one Command, from which its help and its parsing both follow. A
// command parses, calls one function of a library, and prints what that returns. Its name, flags,
// columns and exit statuses are promised to scripts, so they may be added to but never changed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "base/time.h"
#include "db/store/database.h"
#include "query/cli/table.h"

namespace kerneldb::query {

class Invocation;

enum class Exit {
  kDone = 0,
  kError = 1,
  kUsage = 2,
  kFailed = 3,  // A kernel failed, a regression was found, or `verify` disagreed.
  kNothingToJudge = 4,
};

enum class Purpose { kRecord, kAsk, kVouch };

struct Operands {
  static constexpr size_t kAny = std::numeric_limits<size_t>::max();

  std::string_view usage;  // "PATH..."
  size_t least = 0;
  size_t most = 0;
};

struct Command {
  std::string_view name;
  Purpose purpose{};
  std::string_view summary;  // One line.
  std::string details;       // Any further lines of its help.
  std::string_view example;
  Operands operands;
  Flags flags;
  Exit (*run)(const Invocation&) = nullptr;
  bool writes_latex = false;
};

struct Registration {
  explicit Registration(Command command);
};

// Returns them by purpose, and then by name.
const std::vector<Command>& Commands();

// The flags that every command takes, before or after its name.
const Flags& SharedFlags();

// A parsed command line.
class Invocation : public Options {
 public:
  // `words` are all but the program's name and the command's.
  Invocation(const Command& command, const std::vector<std::string>& words);

  const std::vector<std::string>& operands() const { return operands_; }

  Format format() const { return format_; }
  std::filesystem::path DatabasePath() const;
  // These two follow --as-of.
  Time Today() const { return today_.value_or(Now()); }
  store::Database OpenDatabase(store::Access access = store::Access::kRead) const;

 private:
  std::vector<std::string> operands_;
  Format format_ = Format::kTable;
  std::optional<Time> today_;
};

// Calls the command that the words name, and turns any error into a message and an exit status.
Exit Dispatch(std::vector<std::string> words);

}  // namespace kerneldb::query
