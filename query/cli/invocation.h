// A parsed command line. A malformed value throws a UsageError that names its flag.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/time.h"
#include "db/store/database.h"
#include "query/cli/command.h"
#include "query/output/format.h"

namespace kerneldb::query {

class Invocation {
 public:
  // `words` are all but the program's name and the command's.
  Invocation(const Command& command, const std::vector<std::string>& words);

  const std::vector<std::string>& operands() const { return operands_; }

  bool Has(std::string_view flag) const { return values_.contains(flag); }
  std::vector<std::string> Values(std::string_view flag) const;
  std::optional<std::string> Text(std::string_view flag) const;
  // Text that goes into records, and so must be UTF-8 and not too long.
  std::optional<std::string> Name(std::string_view flag) const;
  std::optional<std::string> Choice(std::string_view flag,
                                    const std::vector<std::string>& choices) const;
  std::optional<int64_t> Integer(std::string_view flag, int64_t least) const;
  std::optional<Time> Date(std::string_view flag) const;
  // Of a repeatable flag whose values are name=value.
  std::map<std::string, std::string> Pairs(std::string_view flag) const;

  Format format() const { return format_; }
  std::filesystem::path DatabasePath() const;
  // These two follow --as-of.
  Time Today() const { return today_.value_or(Now()); }
  store::Database OpenDatabase(store::Access access = store::Access::kRead) const;

 private:
  std::vector<std::string> operands_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  Format format_ = Format::kTable;
  std::optional<Time> today_;
};

}  // namespace kerneldb::query
