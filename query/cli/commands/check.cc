#include <fmt/core.h>

#include "query/cli/command.h"
#include "query/cli/job_rows.h"
#include "query/cli/running.h"
#include "query/cli/serving/spread.h"

namespace kerneldb::query {
namespace {

class CheckReporter : public RunReporter {
 public:
  explicit CheckReporter(const Invocation& invocation)
      : RunReporter(invocation), output_(invocation.Text("output")) {}

  void Starting(std::span<const engine::Job> jobs) override {
    RunReporter::Starting(jobs);
    if (!output_ || jobs.size() < 2) return;
    Note(fmt::format("{} gets the output of {}; --impl chooses another.", *output_,
                     jobs.back().Title()));
  }

 private:
  std::optional<std::string> output_;
};

Exit Check(const Invocation& invocation) {
  const engine::Response response = ExecuteEverywhere(
      invocation, ReadRequest(invocation, /*is_check=*/true), {}, CheckReporter(invocation));
  CheckTable(invocation.format(), response.results).Print();
  return FinishRunning(response);
}

const Registration kCheck({
    .name = "check",
    .purpose = Purpose::kRecord,
    .summary = "Check kernels for correctness alone, and record nothing",
    .details = "It takes the flags of `run`, so that one command line serves both.",
    .example = "kerneldb check mean-reduction --kernel mine.cc --size small",
    .operands = {"[OP...]", 0, Operands::kAny},
    .flags = CheckFlags() + RunFlags(),
    .run = Check,
});

}  // namespace
}  // namespace kerneldb::query
