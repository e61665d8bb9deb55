// How a command describes itself. Each file in query/commands/ registers one.
#pragma once

#include <cstddef>
#include <limits>
#include <string_view>
#include <vector>

namespace kerneldb::query {

class Invocation;

enum class Exit {
  kDone = 0,
  kError = 1,
  kUsage = 2,
  kFailed = 3,  // A kernel failed, a regression was found, or `verify` disagreed.
  kNothingToJudge = 4,
};

struct Flag {
  std::string_view name;   // Without its dashes.
  std::string_view value;  // What to call it in the help; empty for a switch.
  std::string_view help;
  bool repeatable = false;
  char letter = 0;
};
using Flags = std::vector<Flag>;

inline Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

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
  std::string_view details;  // Any further lines of its help.
  std::string_view example;
  Operands operands;
  Flags flags;
  Exit (*run)(const Invocation&) = nullptr;
};

struct Registration {
  explicit Registration(Command command);
};

// By purpose, then name.
const std::vector<Command>& Commands();

// The flags that every command takes, before or after its name.
const Flags& SharedFlags();

}  // namespace kerneldb::query
