#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "db/store/results.h"
#include "query/answers/wording.h"
#include "query/cli/command.h"
#include "query/cli/result_table.h"
#include "query/cli/running.h"

namespace kerneldb::query {
namespace {

void PrintRuns(Format format, std::span<const engine::JobResult> results) {
  const engine::JobResult* current = nullptr;
  const ShownColumn roofline = {{"of roofline", Fit::kKeep, true}, [&](const store::Result&) {
                                  const std::optional<double>& fraction =
                                      current->roofline_fraction;
                                  return fraction ? FormatPercent(*fraction) : "";
                                }};
  ResultTable runs(format,
                   {shown::Rank(), shown::Implementation(), shown::Time(), shown::Uncertainty(),
                    roofline, shown::RunId(Fit::kDrop), shown::Remark()},
                   {"roofline_fraction"});
  for (const engine::JobResult& result : results) {
    if (!result.run) continue;
    const store::Result& r = *result.run;
    const engine::JobResult* previous = std::exchange(current, &result);
    if (previous == nullptr || r.workload_digest != previous->run->workload_digest ||
        r.environment_digest != previous->run->environment_digest) {
      runs.table().AddHeading("");
      runs.table().AddHeading(r.operation + (result.swept.empty() ? "" : ", ") + result.swept);
      runs.table().AddHeading(r.workload + " · " + MachineOf(r), Style::kDim);
    }
    runs.Add(r, {result.roofline_fraction});
  }
  runs.Print("No new runs.");
}

Exit RunKernels(const Invocation& invocation) {
  engine::Request request = ReadRequest(invocation);
  request.host = invocation.Text("host");
  request.labels = invocation.Pairs("label");
  request.trial = invocation.Has("trial");
  request.resume = invocation.Has("resume");
  const engine::Response response =
      engine::Execute(request, ReadDestination(invocation), RunReporter(invocation));

  if (response.resumed > 0) {
    Note(fmt::format("Skipped {} already on record.", Count(response.resumed, "run")));
  }
  PrintRuns(invocation.format(), response.results);
  if (response.interrupted_by) {
    const int64_t stored = std::ranges::count_if(
        response.results, [](const auto& result) { return result.run.has_value(); });
    Note(fmt::format("Interrupted, with {} stored. Add --resume to go on from there.",
                     Count(stored, "new run")));
  }
  return FinishRunning(response);
}

const Registration kRun({
    .name = "run",
    .purpose = Purpose::kRecord,
    .summary = "Check, time and record kernels",
    .details = "Without OP or --problem, every built-in operation is run. A kernel that fails is\n"
               "recorded with its status and log, the others go on, and the exit status is 3.",
    .example = "kerneldb run mean-reduction --kernel mine.cc --size small",
    .operands = {"[OP...]", 0, Operands::kAny},
    .flags = RunFlags(),
    .run = RunKernels,
});

}  // namespace
}  // namespace kerneldb::query
