// Named options, and their values as a user typed them.
//
// The command line fills an Options, and so can any program that calls a library here. Each getter
// checks the form of its value, and throws a UsageError that names the flag. So every command
// refuses a bad date or number in the same words.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace kerneldb {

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

class Options {
 public:
  // Adds one more value of the flag. A switch has none.
  Options& Add(std::string flag, std::string value = "");

  // Returns the flags that were given, in order of name.
  std::vector<std::string> Given() const;
  bool Has(std::string_view flag) const { return values_.contains(flag); }
  std::vector<std::string> Values(std::string_view flag) const;

  // These return the flag's last value, or nothing if it was not given.
  std::optional<std::string> Text(std::string_view flag) const;
  // A name goes into records, and so must be UTF-8 and not too long.
  std::optional<std::string> Name(std::string_view flag) const;
  std::optional<std::string> Choice(std::string_view flag,
                                    const std::vector<std::string>& choices) const;
  std::optional<int64_t> Integer(std::string_view flag, int64_t least) const;
  std::optional<double> PositiveNumber(std::string_view flag) const;
  std::optional<Time> Date(std::string_view flag) const;

  // Reads a repeatable flag whose values are name=value.
  std::map<std::string, std::string> Pairs(std::string_view flag) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

// Throws the UsageError of Options::Name unless `name`, the value of `flag`, may go into a record.
void RequireName(std::string_view flag, const std::optional<std::string>& name);

}  // namespace kerneldb
