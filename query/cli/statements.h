// Records what the user says about runs: the common part of attest, flag and retract.
#pragma once

#include <optional>
#include <string_view>

#include "db/model/statement.h"
#include "db/store/writer.h"
#include "query/cli/command.h"
#include "query/cli/table.h"

namespace kerneldb::query {

// --note, --author and --sign.
Flags StatementFlags();
// A statement made now, with those flags and --url, and as yet about no run.
Statement ReadStatement(const Invocation& invocation, Topic topic, const std::string& type);
// The value of a required flag that takes one of TypesOf(topic).
std::string RequiredType(const Invocation& invocation, std::string_view flag, Topic topic);
void RequireNote(const Invocation& invocation);

// One transaction, which holds the write lock from the start.
class StatementRecorder {
 public:
  explicit StatementRecorder(const Invocation& invocation);

  const store::Database& database() const { return database_; }

  // Returns its id.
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
