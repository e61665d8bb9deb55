
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"
#include "query/cli/running.h"

namespace kerneldb::query {
namespace {

constexpr size_t kNamedRuns = 3;

std::string OutlookText(const engine::RerunOutlook& outlook) {
  if (outlook.obstacle) return "cannot run: " + *outlook.obstacle;
  if (!outlook.on_same_hardware) {
    return "can run, but on other hardware, which adds a note and refreshes nothing";
  }
  if (outlook.trial) return "can run, as a trial, because it is one or its revision was replaced";
  if (!outlook.host) return "can run";
  return fmt::format("can run, as host '{}' (--as-host)", *outlook.host);
}

class RerunReporter : public RunReporter {
 public:
  using RunReporter::RunReporter;

  void Considered(std::span<const engine::RerunOutlook> outlooks) override {
    std::map<std::string, std::vector<std::string>> runs_by_outlook;
    for (const engine::RerunOutlook& outlook : outlooks) {
      runs_by_outlook[OutlookText(outlook)].push_back(outlook.original.run_id);
    }
    for (auto& [outlook, runs] : runs_by_outlook) {
      const size_t count = runs.size();
      if (count > kNamedRuns) runs = {runs[0], runs[1], "..."};
      Note(fmt::format("{} ({}) {}", Count(count, "run"), Join(runs, ", "), outlook));
    }
  }
};

void PrintOutlooks(Format format, std::span<const engine::RerunOutlook> outlooks) {
  size_t row = 0;
  const ShownColumn here = {{"here", Fit::kShrink},
                            [&](const store::Result&) { return OutlookText(outlooks[row]); }};
  ResultTable table(format,
                    {shown::RunId(), shown::Operation(), shown::Workload(), shown::Implementation(),
                     shown::Hardware(), here},
                    {"runnable", "same_hardware", "reason"});
  for (; row < outlooks.size(); ++row) {
    const engine::RerunOutlook& outlook = outlooks[row];
    table.Add(outlook.original,
              {!outlook.obstacle, outlook.obstacle ? Cell() : Cell(outlook.on_same_hardware),
               outlook.obstacle});
  }
  table.Print("Nothing to rerun.");
}

void PrintReruns(Format format, std::span<const engine::JobResult> results) {
  size_t row = 0;
  const ShownColumn of = {{"rerun of"},
                          [&](const store::Result&) { return results[row].rerun_of->Short(); }};
  const ShownColumn attested = {{"attested"},
                                [&](const store::Result&) { return results[row].attestation; }};
  ResultTable table(
      format,
      {shown::RunId(Fit::kDrop), shown::Operation(), shown::Workload(), shown::Implementation(),
       shown::Time(), shown::Rank(), of, attested, shown::Remark()},
      {"roofline_fraction", "rerun_of", "attestation"});
  for (; row < results.size(); ++row) {
    const engine::JobResult& result = results[row];
    if (!result.run) continue;
    table.Add(*result.run,
              {result.roofline_fraction, result.rerun_of->Short(), result.attestation});
  }
  table.Print("Nothing was rerun.");
}

Exit RerunRuns(const Invocation& invocation) {
  engine::RerunRequest request{invocation.operands(), invocation.Has("stale"),
                               ReadFilter(invocation), invocation.Has("dry-run")};
  request.problems = invocation.Text("problems");
  request.trust_source = invocation.Has("trust-source");
  request.host = invocation.Name("as-host");
  request.device = invocation.Text("device");
  request.python = invocation.Text("python");
  request.timeout_seconds = invocation.PositiveNumber("timeout");
  // A dry run signs nothing, and so needs no key.
  const engine::Destination destination =
      request.dry_run ? engine::Destination{invocation.DatabasePath(), {}, invocation.Date("as-of")}
                      : ReadDestination(invocation);
  const engine::Response response = engine::Rerun(request, destination, RerunReporter(invocation));
  if (request.dry_run) {
    PrintOutlooks(invocation.format(), response.outlooks);
  } else {
    PrintReruns(invocation.format(), response.results);
    NoteAssumedDrift(response);
  }
  return FinishRunning(response);
}

const Registration kRerun({
    .name = "rerun",
    .purpose = Purpose::kRecord,
    .summary = "Measure runs again, and attest to what was found",
    .details =
        "Each rerun is a new run, and adds an attestation to the old one: reproduced (within 5%),\n"
        "regression_observed, could_not_reproduce, or environment_note if it is on other hardware\n"
        "or the machine's drift could explain the difference.\n"
        "Runs of one workload are timed in one sitting, which settles a tie between them.",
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
