#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "db/store/results.h"
#include "db/store/trust.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"
#include "query/cli/statements.h"

namespace kerneldb::query {
namespace {

std::vector<Digest> NamedRuns(const Invocation& invocation, const store::Database& database) {
  if (const auto import = invocation.Integer("import", 1)) return RunsOfImport(database, *import);
  std::vector<Digest> runs;
  for (const std::string& name : invocation.operands()) {
    const Digest run = store::FindRun(database, name).digest();
    if (std::ranges::count(runs, run) == 0) runs.push_back(run);
  }
  return runs;
}

std::vector<Digest> RunsToRetract(const Invocation& invocation, const store::Database& database) {
  if (!HasFilter(invocation)) return NamedRuns(invocation, database);
  std::vector<Digest> runs = store::SelectDigests(database, ReadFilter(invocation));
  if (invocation.Has("import") || !invocation.operands().empty()) {
    const std::vector<Digest> named = NamedRuns(invocation, database);
    const std::set<Digest> wanted(named.begin(), named.end());
    std::erase_if(runs, [&](const Digest& run) { return !wanted.contains(run); });
  }
  if (runs.empty()) {
    throw Error("no run matches all the filters; `kerneldb list` takes the same ones");
  }
  return runs;
}

void ListRunsToRetract(const Invocation& invocation, bool undo) {
  const store::Database database = invocation.OpenDatabase();
  ResultTable table(invocation.format(), shown::Listing());
  for (const Digest& digest : RunsToRetract(invocation, database)) {
    const store::Result run = store::ResultOfDigest(database, digest).value();
    if (run.retracted == undo) table.Add(run);
  }
  table.table().Print();
  Note(fmt::format("Would {} {}.", undo ? "restore" : "retract",
                   Count(table.table().rows(), "run")));
}

Exit Retract(const Invocation& invocation) {
  const bool names_runs = !invocation.operands().empty();
  if (names_runs ? invocation.Has("import") : !invocation.Has("import") && !HasFilter(invocation)) {
    throw UsageError("retract needs either RUN..., --import ID or a filter");
  }
  const bool undo = invocation.Has("undo");
  if (invocation.Has("dry-run")) {
    ListRunsToRetract(invocation, undo);
    return Exit::kDone;
  }
  if (!undo) RequireNote(invocation);
  Statement event = ReadStatement(invocation, Topic::kRetraction, undo ? kRestored : kRetracted);

  StatementRecorder recorder(invocation);
  const Time now = Now();
  const std::vector<Digest> runs = RunsToRetract(invocation, recorder.database());
  int64_t changed = 0;
  for (const Digest& run : runs) {
    const std::optional<Statement> latest = store::LatestRetraction(recorder.database(), run);
    if ((latest ? latest->type : kRestored) == event.type) continue;
    event.run = run;
    // It must win even against an event from a machine whose clock is ahead.
    event.created_at = latest ? std::max(now, latest->created_at + Time::duration(1)) : now;
    recorder.Add(event);
    ++changed;
  }

  std::string summary = (undo ? "Restored " : "Retracted ") + Count(changed, "run");
  if (const int64_t others = std::ssize(runs) - changed; others > 0) {
    summary +=
        "; " + Count(others, "was", "were") + (undo ? " not retracted" : " retracted already");
  }
  recorder.Finish(summary + '.');
  return Exit::kDone;
}

const Registration kRetract({
    .name = "retract",
    .purpose = Purpose::kVouch,
    .summary = "Take runs out of the ranking, keeping the record",
    .details = "The entrant's run before it stands again. Other databases take a retraction only\n"
               "if a key that they trust signed it, or with --accept-retractions.",
    .example = "kerneldb retract 0b55b5f4 --note 'The GPU was shared'",
    .operands = {"[RUN...]", 0, Operands::kAny},
    .flags = Flags{{"import", "ID", "Every run that this import, run or merge added"},
                   {"undo", "", "Put the runs back"},
                   {"dry-run", "", "Only list the runs that it would change"}} +
             StatementFlags() + FilterFlags({"limit"}),
    .run = Retract,
});

}  // namespace
}  // namespace kerneldb::query
