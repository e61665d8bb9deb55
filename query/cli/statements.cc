#include "query/cli/statements.h"

#include "base/error.h"
#include "base/text.h"
#include "db/model/batch.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"

namespace kerneldb::query {

Flags StatementFlags() {
  return {{"note", "TEXT", "What you found, or why: at most 2,000 characters"},
          {"author", "NAME", "Who says so"},
          {"sign", "KEY", "Sign it with the private key in this file"}};
}

Statement ReadStatement(const Invocation& invocation, Topic topic, const std::string& type) {
  Statement statement{.topic = topic,
                      .type = type,
                      .note = invocation.Text("note").value_or(""),
                      .author = invocation.Text("author"),
                      .url = invocation.Text("url"),
                      .created_at = Now()};
  if (topic == Topic::kResolution) statement.resolves.emplace();
  if (const auto fault = StatementFault(statement)) throw UsageError("{}", *fault);
  return statement;
}

std::string RequiredType(const Invocation& invocation, std::string_view flag, Topic topic) {
  if (const auto type = invocation.Choice(flag, TypesOf(topic))) return *type;
  throw UsageError("--{} is needed: one of {}", flag, Join(TypesOf(topic), ", "));
}

void RequireNote(const Invocation& invocation) {
  if (!Trim(invocation.Text("note").value_or("")).empty()) return;
  throw UsageError("--note TEXT is needed, so that those who read this later know why");
}

StatementRecorder::StatementRecorder(const Invocation& invocation)
    : format_(invocation.format()),
      key_(SigningKey(invocation)),
      database_(invocation.OpenDatabase(store::Access::kWrite)),
      writer_(database_, import_),
      table_(format_, {{"id"}, {"run_id"}, {"type"}, {"note"}, {"author"}, {"created_at"}}) {}

std::string StatementRecorder::Add(Statement statement) {
  Batch batch{.statements = {std::move(statement)}};
  if (key_) batch.Sign(*key_);
  writer_.Add(batch);
  const Statement& added = batch.statements.front();
  std::string id = StatementDigest(added).Short();
  if (format_ != Format::kTable) {
    table_.Add({id, added.run.Short(), added.type, added.note, added.author,
                FormatTime(added.created_at)});
  }
  return id;
}

void StatementRecorder::Finish(std::string_view summary) {
  writer_.Commit();
  ReportFinishedWork(
      [&] { format_ == Format::kTable ? Print(fmt::format("{}\n", summary)) : table_.Print(); });
}

}  // namespace kerneldb::query
