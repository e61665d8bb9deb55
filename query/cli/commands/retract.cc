#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "db/store/results.h"
#include "db/store/trust.h"
#include "query/cli/command.h"
#include "query/cli/statements.h"

namespace kerneldb::query {
namespace {

std::vector<Digest> RunsToRetract(const Invocation& invocation, const store::Database& database) {
  if (const auto import = invocation.Integer("import", 1)) return RunsOfImport(database, *import);
  std::vector<Digest> runs;
  for (const std::string& name : invocation.operands()) {
    const Digest run = store::FindRun(database, name).digest();
    if (std::ranges::count(runs, run) == 0) runs.push_back(run);
  }
  return runs;
}

Exit Retract(const Invocation& invocation) {
  if (invocation.operands().empty() != invocation.Has("import")) {
    throw UsageError("retract needs either RUN... or --import ID");
  }
  const bool undo = invocation.Has("undo");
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
                   {"undo", "", "Put the runs back"}} +
             StatementFlags(),
    .run = Retract,
});

}  // namespace
}  // namespace kerneldb::query
