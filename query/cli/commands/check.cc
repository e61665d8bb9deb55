#include <fmt/core.h>

#include "query/cli/command.h"
#include "query/cli/running.h"
#include "query/cli/table.h"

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

Row CheckRow(Format format, const engine::JobResult& result) {
  const bool failed = result.status != Status::kPassed;
  const Cell status = result.unsupported ? Cell("unsupported", Style::kCaution)
                                         : Cell(std::string(StatusName(result.status)),
                                                failed ? Style::kBad : Style::kGood);
  if (format == Format::kTable) {
    const auto brief = [](std::optional<double> error) {
      return error ? fmt::format("{:.2g}", *error) : "";
    };
    return {result.operation + (result.swept.empty() ? "" : " ") + result.swept, result.entrant,
            status, brief(result.maximum_absolute_error), brief(result.maximum_relative_error)};
  }
  return {result.operation,
          result.sizes,
          result.entrant,
          status,
          failed ? result.message : result.unsupported,
          result.maximum_absolute_error,
          result.maximum_relative_error};
}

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
  engine::Request request = ReadRequest(invocation);
  request.check = true;
  request.stored_case = invocation.Text("case");
  request.output = invocation.Text("output");
  const engine::Response response = engine::Execute(request, {}, CheckReporter(invocation));

  Table table(invocation.format(), CheckColumns(invocation.format()));
  for (const engine::JobResult& result : response.results) {
    table.Add(CheckRow(invocation.format(), result));
  }
  table.Print();
  return FinishRunning(response);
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
