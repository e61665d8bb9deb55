#include <fmt/core.h>

#include "db/model/error.h"
#include "engine/plan.h"
#include "engine/request.h"
#include "engine/tensor/npy.h"
#include "query/cli/invocation.h"
#include "query/output/output_file.h"
#include "query/output/table.h"
#include "query/running/job_loop.h"
#include "query/running/request.h"
#include "query/running/shard.h"

namespace kerneldb::query {
namespace {

std::vector<Column> CheckColumns(Format format) {
  if (format == Format::kTable) {
    return {{"operation"},
            {"implementation"},
            {"status"},
            {"largest error", Fit::kDrop, true},
            {"relative", Fit::kDrop, true}};
  }
  return {{"operation"},
          {"workload"},
          {"implementation"},
          {"status"},
          {"message"},
          {"maximum_absolute_error"},
          {"maximum_relative_error"}};
}

Row CheckRow(Format format, const engine::Job& job, const engine::Evaluation& evaluation) {
  const Description& about = job.operation->description();
  const std::string& entrant = job.implementation->identity().entrant;
  const Correctness errors = evaluation.correctness.value_or(Correctness());
  const bool failed = evaluation.status != Status::kPassed;
  const Cell status = evaluation.unsupported ? Cell("unsupported", Style::kCaution)
                                             : Cell(std::string(StatusName(evaluation.status)),
                                                    failed ? Style::kBad : Style::kGood);
  if (format == Format::kTable) {
    const auto brief = [](std::optional<double> error) {
      return error ? fmt::format("{:.2g}", *error) : "";
    };
    return {job.WorkloadTitle(), entrant, status, brief(errors.maximum_absolute_error),
            brief(errors.maximum_relative_error)};
  }
  return {about.name,
          engine::FormatSizes(about, job.workload->sizes),
          entrant,
          status,
          failed ? evaluation.message : evaluation.unsupported,
          errors.maximum_absolute_error,
          errors.maximum_relative_error};
}

void CheckJobs(const Invocation& invocation, const engine::Request& request, JobLoop& loop) {
  const std::vector<engine::Job> jobs = JobsOf(ReadShard(invocation), engine::Plan(request));
  std::optional<OutputFile> output;
  const std::optional<std::string> path = invocation.Text("output");
  if (path && jobs.empty()) {
    Warn("--output was not written, because this shard has nothing to check");
  } else if (path) {
    if (jobs.front().workload != jobs.back().workload) {
      throw UsageError("--output holds one result; choose one operation and one size");
    }
    if (jobs.size() > 1) {
      Note(fmt::format("{} gets the output of {}; --impl chooses another.", *path,
                       jobs.back().Title()));
    }
    output.emplace(*path);
  }

  Table table(invocation.format(), CheckColumns(invocation.format()));
  loop.ForEach(jobs, [&](const engine::Job& job) {
    const engine::Evaluation evaluation = loop.Check(job);
    table.Add(CheckRow(invocation.format(), job, evaluation));
    if (!output || &job != &jobs.back()) return;
    const bool has_values =
        evaluation.status == Status::kPassed || evaluation.status == Status::kIncorrectNumerical;
    if (!has_values || loop.runner().LatestOutput() == nullptr) {
      return Warn("--output was not written, because the kernel gave no result at this size");
    }
    output->Write(engine::EncodeNpy(*loop.runner().LatestOutput()));
    output->Commit();
  });
  table.Print();
}

Exit Check(const Invocation& invocation) {
  engine::Request request = ReadRequest(invocation);
  request.stored_case = invocation.Text("case");
  if (request.stored_case && !request.sweeps.empty()) {
    throw UsageError("--case takes its sizes from case.json; leave out --set");
  }
  JobLoop loop;
  CheckJobs(invocation, request, loop);
  return loop.Finish();
}

const Registration kCheck({
    .name = "check",
    .purpose = Purpose::kRecord,
    .summary = "Check kernels for correctness alone, and record nothing",
    .details = "It takes the flags of `run`, so that one command line serves both.",
    .example = "kerneldb check mean-reduction --kernel mine.cc --size small",
    .operands = {"[OP...]", 0, Operands::kAny},
    .flags = Flags{{"case", "DIR",
                    "Use the sizes in DIR/case.json, its inputs NAME.npy, and any expected.npy"},
                   {"output", "FILE", "Write the kernel's output as .npy"}} +
             RunFlags(),
    .run = Check,
});

}  // namespace
}  // namespace kerneldb::query
