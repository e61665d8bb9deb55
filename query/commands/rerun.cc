#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "db/model/error.h"
#include "db/model/facts.h"
#include "db/model/text.h"
#include "engine/batch.h"
#include "query/analysis/reproduction.h"
#include "query/cli/filters.h"
#include "query/cli/invocation.h"
#include "query/output/result_table.h"
#include "query/running/job_loop.h"
#include "query/running/recorder.h"
#include "query/running/request.h"
#include "query/running/rerun_plan.h"

namespace kerneldb::query {
namespace {

constexpr size_t kNamedRuns = 3;

struct Reobserved {
  Statement attestation;
  std::optional<double> roofline_fraction;
};

std::string Outlook(const Rerun& rerun) {
  if (!rerun.planned) return "cannot run: " + rerun.obstacle;
  if (!rerun.planned->on_same_hardware) {
    return "can run, but on other hardware, which adds a note and refreshes nothing";
  }
  if (rerun.trial) return "can run, as a trial, because it is one or its revision was replaced";
  if (!rerun.provenance.host) return "can run";
  return fmt::format("can run, as host '{}' (--as-host)", *rerun.provenance.host);
}

void NoteOutlooks(const std::vector<Rerun>& reruns) {
  std::map<std::string, std::vector<std::string>> runs_by_outlook;
  for (const Rerun& rerun : reruns) {
    runs_by_outlook[Outlook(rerun)].push_back(rerun.original.run_id);
  }
  for (auto& [outlook, runs] : runs_by_outlook) {
    const size_t count = runs.size();
    if (count > kNamedRuns) runs = {runs[0], runs[1], "..."};
    Note(fmt::format("{} ({}) {}", Count(count, "run"), Join(runs, ", "), outlook));
  }
}

void PrintOutlooks(Format format, const std::vector<Rerun>& reruns) {
  size_t row = 0;
  const ShownColumn here = {{"here", Fit::kShrink},
                            [&](const store::Result&) { return Outlook(reruns[row]); }};
  ResultTable table(
      format,
      {shown::RunId(), shown::Operation(), shown::Implementation(), shown::Hardware(), here},
      {"runnable", "same_hardware", "reason"});
  for (; row < reruns.size(); ++row) {
    const std::optional<engine::PlannedRerun>& planned = reruns[row].planned;
    table.Add(reruns[row].original,
              {planned.has_value(), planned ? Cell(planned->on_same_hardware) : Cell(),
               planned ? Cell() : Cell(reruns[row].obstacle)});
  }
  table.Print("Nothing to rerun.");
}

void PrintReobserved(Format format, const std::vector<store::Result>& results,
                     const std::vector<Reobserved>& found) {
  size_t row = 0;
  const ShownColumn of = {{"rerun of"},
                          [&](const store::Result&) { return found[row].attestation.run.Short(); }};
  const ShownColumn attested = {{"attested"},
                                [&](const store::Result&) { return found[row].attestation.type; }};
  ResultTable table(format,
                    {shown::RunId(Fit::kDrop), shown::Operation(), shown::Implementation(),
                     shown::Time(), shown::Rank(), of, attested, shown::Remark()},
                    {"roofline_fraction", "rerun_of", "attestation"});
  for (; row < results.size(); ++row) {
    const auto& [attestation, fraction] = found[row];
    table.Add(results[row], {fraction, attestation.run.Short(), attestation.type});
  }
  table.Print("Nothing was rerun.");
}

// The new run, and the attestation to the old one.
Batch BatchFor(const Rerun& rerun, const engine::Evaluation& evaluation) {
  const engine::PlannedRerun& planned = *rerun.planned;
  Batch batch = engine::StartBatch(planned.job, rerun.provenance);
  engine::CompleteBatch(planned.job, evaluation, batch);
  Run& run = batch.runs.front();
  run.trial = rerun.trial;
  run.rerun_of = rerun.original.digest();
  if (planned.on_same_hardware) run.sample = rerun.original.sample;

  Reobservation again{RunDigest(run.spec), ReadEnvironment(batch.environments.front()).hardware,
                      std::string(StatusName(run.spec.status))};
  if (evaluation.samples) again.nanoseconds = planned.job.protocol.Value(*evaluation.samples);
  if (!planned.has_same_source) again.remark = "It ran this kerneldb's own revision of the source.";
  batch.statements = {JudgeRerun(rerun.original, again)};
  batch.statements.front().created_at = run.spec.observed_at;
  return batch;
}

// The jobs' temporary files go on return.
Exit MeasureAgain(const Invocation& invocation, JobLoop& loop) {
  const engine::Request settings = ReadRunnerSettings(invocation);
  std::vector<Rerun> reruns = PlanReruns(invocation, invocation.OpenDatabase(), settings);
  if (invocation.Has("dry-run")) {
    PrintOutlooks(invocation.format(), reruns);
    return Exit::kDone;
  }
  NoteOutlooks(reruns);
  std::erase_if(reruns, [](const Rerun& rerun) { return !rerun.planned; });
  if (reruns.empty() && !invocation.Has("stale")) throw Error("nothing could be rerun");

  std::vector<engine::Job> jobs;
  jobs.reserve(reruns.size());
  for (const Rerun& rerun : reruns) jobs.push_back(rerun.planned->job);
  const std::string given = invocation.Has("stale") ? "--stale" : Join(invocation.operands(), " ");
  Recorder recorder(invocation, {"rerun", given});
  std::vector<Reobserved> found;
  bool regressed = false;
  loop.ForEach(jobs, [&](const engine::Job& job) {
    const Rerun& rerun = reruns[&job - jobs.data()];
    const engine::Evaluation evaluation = loop.Measure(job);
    if (evaluation.unsupported) return;
    const Batch batch = BatchFor(rerun, evaluation);
    recorder.Add(batch);
    found.push_back({batch.statements.front(), engine::RooflineFraction(batch.runs.front().spec)});
    regressed |= batch.statements.front().type == kRegressionObserved;
  });
  PrintReobserved(invocation.format(), recorder.Results(), found);
  return recorder.diverted() ? Exit::kError : regressed ? Exit::kFailed : Exit::kDone;
}

Exit RerunRuns(const Invocation& invocation) {
  if (invocation.Has("stale") == !invocation.operands().empty()) {
    throw UsageError("name the runs to measure again, or give --stale");
  }
  JobLoop loop;
  const Exit own = MeasureAgain(invocation, loop);
  const Exit of_kernels = loop.Finish();
  return own == Exit::kDone ? of_kernels : own;
}

const Registration kRerun({
    .name = "rerun",
    .purpose = Purpose::kRecord,
    .summary = "Measure runs again, and attest to what was found",
    .details =
        "Each rerun is a new run, and adds an attestation to the old one: reproduced (within 5%),\n"
        "regression_observed, could_not_reproduce, or environment_note on other hardware.",
    .example = "kerneldb rerun --stale --dry-run",
    .operands = {"[RUN...]", 0, Operands::kAny},
    .flags = Flags{{"stale", "", "Every run that `kerneldb stale` lists"},
                   {"dry-run", "", "Only say what can run here, and why not the rest"},
                   {"problems", "DIR", "A folder that has the runs' KernelBench problems"},
                   {"trust-source", "", "Also execute stored source that you have not run before"},
                   {"as-host", "NAME", "Name this machine (as the old run did, if it is alike)"},
                   {"device", "DEVICE", "Where to repeat a GPU's runs: cpu, cuda or cuda:N"},
                   {"timeout", "SECONDS", "The longest that one call may take"},
                   {"sign", "KEY", "Sign the new runs and attestations with this private key"},
                   PythonFlag()} +
             FilterFlags(),
    .run = RerunRuns,
});

}  // namespace
}  // namespace kerneldb::query
