#include <fmt/core.h>

#include "db/model/quantity.h"
#include "db/model/text.h"
#include "db/store/earlier_run.h"
#include "engine/batch.h"
#include "engine/plan.h"
#include "engine/request.h"
#include "engine/rerun/remembered.h"
#include "query/cli/invocation.h"
#include "query/output/result_table.h"
#include "query/running/job_loop.h"
#include "query/running/recorder.h"
#include "query/running/request.h"
#include "query/running/shard.h"

namespace kerneldb::query {
namespace {

// What the table shows of a run that the `results` view lacks.
struct Measured {
  std::string swept;
  std::optional<double> roofline_fraction;
};

void PrintRuns(Format format, const std::vector<store::Result>& results,
               const std::vector<Measured>& measured) {
  size_t row = 0;
  const ShownColumn roofline = {{"of roofline", Fit::kKeep, true}, [&](const store::Result&) {
                                  const std::optional<double>& fraction =
                                      measured[row].roofline_fraction;
                                  return fraction ? FormatPercent(*fraction) : "";
                                }};
  ResultTable runs(format,
                   {shown::Rank(), shown::Implementation(), shown::Time(), shown::Uncertainty(),
                    roofline, shown::RunId(Fit::kDrop), shown::Remark()},
                   {"roofline_fraction"});
  for (; row < results.size(); ++row) {
    const store::Result& r = results[row];
    if (row == 0 || r.workload_digest != results[row - 1].workload_digest ||
        r.environment_digest != results[row - 1].environment_digest) {
      runs.table().AddHeading("");
      runs.table().AddHeading(r.operation + (measured[row].swept.empty() ? "" : ", ") +
                              measured[row].swept);
      runs.table().AddHeading(r.workload + " · " + MachineOf(r), Style::kDim);
    }
    runs.Add(r, {measured[row].roofline_fraction});
  }
  runs.Print("No new runs.");
}

void RememberSources(const engine::Job& job) {
  const engine::Identity& identity = job.implementation->identity();
  engine::RememberSource(identity.files, identity.flags);
  if (const auto files = job.operation->Sources(); !files.empty()) {
    engine::RememberSource(files, "");
  }
}

std::string Describe(const engine::Request& request) {
  std::vector<std::string> words = request.operations;
  if (request.problem) words.push_back(request.problem->filename());
  for (const auto& kernel : request.kernels) words.push_back(kernel.filename());
  for (const auto& module : request.modules) words.push_back(module.filename());
  if (request.problems) {
    words.push_back(request.problems->modules.value_or(request.problems->folder));
  }
  return words.empty() ? "the built-in operations" : ValidUtf8(Join(words, " "));
}

// Returns whether every run reached the database. The jobs' temporary files go on return.
bool MeasureAndStore(const Invocation& invocation, const engine::Request& request, JobLoop& loop) {
  const Provenance provenance = ReadProvenance(invocation);
  const Shard shard = ReadShard(invocation);
  const std::vector<engine::Job> jobs = JobsOf(shard, engine::Plan(request));
  Recorder recorder(invocation, {"run", Describe(request)});
  std::vector<Measured> measured;
  int64_t resumed = 0;
  loop.ForEach(jobs, [&](const engine::Job& job) {
    Batch batch = engine::StartBatch(job, provenance);
    batch.runs.front().trial = invocation.Has("trial");
    if (invocation.Has("resume") && store::HasEarlierRun(recorder.database(), batch)) {
      ++resumed;
      return;
    }
    const engine::Evaluation evaluation = loop.Measure(job);
    if (evaluation.unsupported) return;
    engine::CompleteBatch(job, evaluation, batch);
    recorder.Add(batch);
    RememberSources(job);
    measured.push_back({job.swept, engine::RooflineFraction(batch.runs.front().spec)});
  });

  if (resumed > 0) Note(fmt::format("Skipped {} already on record.", Count(resumed, "run")));
  PrintRuns(invocation.format(), recorder.Results(), measured);
  if (loop.interrupted()) {
    Note(fmt::format("Interrupted, with {} stored. Add --resume to go on from there.",
                     Count(measured.size(), "new run")));
  }
  return !recorder.diverted();
}

Exit RunKernels(const Invocation& invocation) {
  const engine::Request request = ReadRequest(invocation);
  JobLoop loop;
  const bool stored = MeasureAndStore(invocation, request, loop);
  const Exit status = loop.Finish();
  return stored ? status : Exit::kError;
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
