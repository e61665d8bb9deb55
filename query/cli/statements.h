// What `attest`, `flag` and `retract` share: each records what the user says about runs. The
// functions that read flags throw a UsageError if one is missing or out of bounds.
#pragma once

#include <optional>
#include <string_view>

#include "db/model/statement.h"
#include "db/store/writer.h"
#include "query/cli/command.h"
#include "query/cli/table.h"

namespace kerneldb::query {

// Returns --note, --author and --sign.
Flags StatementFlags();
// Returns a statement made now, from those flags and --url. The caller says which run it is about.
Statement ReadStatement(const Invocation& invocation, Topic topic, const std::string& type);
// Returns the value of a required flag that takes one of TypesOf(topic).
std::string RequiredType(const Invocation& invocation, std::string_view flag, Topic topic);
void RequireNote(const Invocation& invocation);

// Records statements, all or none. It holds the write lock from the start, so what a command looks
// up in database() is still true when it commits.
class StatementRecorder {
 public:
  explicit StatementRecorder(const Invocation& invocation);

  const store::Database& database() const { return database_; }

  // Signs the statement if --sign is given, and returns its id.
  std::string Add(Statement statement);
  // Commits, and prints `summary`, or in the machine formats a row for each statement.
  void Finish(std::string_view summary);

 private:
  Format format_;
  std::optional<PrivateKey> key_;
  store::Database database_;
  store::Import import_;
  store::Writer writer_;
  Table table_;
};

}  // namespace kerneldb::query
