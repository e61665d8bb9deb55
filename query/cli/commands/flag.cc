#include "base/error.h"
#include "db/store/results.h"
#include "db/store/trust.h"
#include "query/cli/command.h"
#include "query/cli/statements.h"

namespace kerneldb::query {
namespace {

void RaiseFlag(const Invocation& invocation) {
  if (invocation.operands().empty()) throw UsageError("flag needs RUN, or --resolve ID");
  Statement flag =
      ReadStatement(invocation, Topic::kFlag, RequiredType(invocation, "reason", Topic::kFlag));
  RequireNote(invocation);
  StatementRecorder recorder(invocation);
  flag.run = store::FindRun(recorder.database(), invocation.operands().front()).digest();
  const std::string id = recorder.Add(flag);
  recorder.Finish(
      fmt::format("Raised flag {0} on run {1}; `kerneldb flag --resolve {0}` closes it.", id,
                  flag.run.Short()));
}

void ResolveFlag(const Invocation& invocation) {
  if (!invocation.operands().empty() || invocation.Has("reason")) {
    throw UsageError("--resolve takes a flag's id, and neither RUN nor --reason");
  }
  Statement resolution = ReadStatement(invocation, Topic::kResolution, kResolved);
  StatementRecorder recorder(invocation);
  const store::Remark flag = store::FindFlag(recorder.database(), *invocation.Text("resolve"));
  resolution.run = flag.statement.run;
  resolution.resolves = StatementDigest(flag.statement);
  if (!flag.resolved) recorder.Add(resolution);
  recorder.Finish(fmt::format("Flag {} on run {} {}.", flag.id, resolution.run.Short(),
                              flag.resolved ? "was resolved already" : "is resolved"));
}

Exit FlagRun(const Invocation& invocation) {
  invocation.Has("resolve") ? ResolveFlag(invocation) : RaiseFlag(invocation);
  return Exit::kDone;
}

const Registration kFlagCommand({
    .name = "flag",
    .purpose = Purpose::kVouch,
    .summary = "Report an issue with a run, or close one",
    .details = "REASON is incorrect_result, wrong_attribution, license_issue, comparability or\n"
               "other. A flag never changes a rank; `kerneldb retract` does.",
    .example = "kerneldb flag 0b55b5f4 --reason comparability --note 'TF32 was on'",
    .operands = {"[RUN]", 0, 1},
    .flags = Flags{{"reason", "REASON", "What kind of issue it is"},
                   {"url", "URL", "An https link to your evidence"},
                   {"resolve", "ID", "Close the flag with this id"}} +
             StatementFlags(),
    .run = FlagRun,
});

}  // namespace
}  // namespace kerneldb::query
