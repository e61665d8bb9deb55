#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "db/store/results.h"
#include "query/answers/verdict.h"
#include "query/answers/wording.h"
#include "query/cli/change_table.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/job_rows.h"
#include "query/cli/page_printer.h"
#include "query/cli/running.h"
#include "query/cli/serving/spread.h"

namespace kerneldb::query {
namespace {

bool HaveOneWorkload(const RunRow& a, const RunRow& b) {
  return a.run().workload_digest == b.run().workload_digest &&
         a.run().environment_digest == b.run().environment_digest;
}

bool CountsLaunches(const RunRow& row) { return row.run().protocol.ends_with("launches"); }

// Trials have no rank, and follow by their time. Failures come last.
void PutInRankOrder(std::span<RunRow> rows) {
  std::ranges::stable_sort(rows, {}, [](const RunRow& row) {
    const store::Result& r = row.run();
    return std::tuple(!r.rank, r.rank, !r.value, r.value);
  });
}

class RunTable {
 public:
  RunTable(const Invocation& invocation, bool can_read_ranks)
      : invocation_(invocation),
        is_against_(invocation.Has("against")),
        runs_(NewRunTable(invocation.format(), ShownColumns(), is_against_)) {
    if (can_read_ranks && invocation.format() == Format::kTable) {
      database_.emplace(invocation.OpenDatabase());
    }
  }

  // They are the rows of one workload on one machine. Programs get them in the order of the jobs.
  void AddWorkload(std::span<RunRow> rows) {
    const Format format = invocation_.format();
    if (format != Format::kTable && format != Format::kMarkdown) return AddGroup(rows);
    PutInRankOrder(rows);
    const std::span<RunRow> with_launches =
        std::ranges::stable_partition(rows, std::not_fn(CountsLaunches));
    for (const auto group : {rows.first(rows.size() - with_launches.size()), with_launches}) {
      if (!group.empty()) AddGroup(group);
    }
  }

  void Print() { runs_.Print("No new runs."); }

 private:
  void AddGroup(std::span<const RunRow> rows) {
    const store::Result& first = rows.front().run();
    const std::string& swept = rows.front().result->swept;
    Table& table = runs_.table();
    table.AddHeading("");
    table.AddHeading(first.operation + (swept.empty() ? "" : ", ") + swept);
    const char* launches = CountsLaunches(rows.front()) ? " · with the host's launches" : "";
    table.AddHeading(first.workload + " · " + MachineOf(first) + launches, Style::kDim);
    if (is_against_) table.AddHeading(BaselineText(rows), Style::kDim);
    for (const RunRow& row : rows) {
      current_ = &row;
      AddNewRun(runs_, row, is_against_);
    }
    if (!database_ || !first.rank) return;
    runs_.AddUnsettledTies(store::SelectResults(*database_, store::Listing::kRanked,
                                                {.group_rows = {first.group_row}}),
                           invocation_.Text("db"));
  }
  std::string BaselineText(std::span<const RunRow> rows) const {
    std::string text = "against " + *invocation_.Text("against");
    const std::optional<store::Result>& baseline = rows.front().result->baseline;
    const bool is_shared = baseline && std::ranges::all_of(rows, [&](const RunRow& row) {
                             return row.run().seat->against == baseline->digest();
                           });
    if (!is_shared) return text;
    return fmt::format("{}: {}, {}", text, baseline->implementation, OutcomeOf(*baseline));
  }

  std::vector<ShownColumn> ShownColumns() {
    std::vector<ShownColumn> columns = {shown::Rank(), shown::Implementation(Fit::kName),
                                        shown::Time(), shown::Uncertainty()};
    if (is_against_) {
      columns.push_back({{"ratio", Fit::kKeep, true}, [this](const store::Result&) {
                           const Change& change = current_->change;
                           return change.ratio ? RatioText(*change.ratio, change.error) : "";
                         }});
      columns.push_back({{"verdict"}, [this](const store::Result&) {
                           return VerdictCell(current_->change.verdict);
                         }});
    }
    columns.push_back({{"of roofline", is_against_ ? Fit::kDrop : Fit::kKeep, true},
                       [this](const store::Result&) {
                         const std::optional<double>& fraction =
                             current_->result->roofline_fraction;
                         return fraction ? FormatPercent(*fraction) : "";
                       }});
    Append(columns, {shown::RunId(Fit::kDrop), shown::Remark()});
    return columns;
  }

  const Invocation& invocation_;
  const bool is_against_;
  const RunRow* current_ = nullptr;
  ResultTable runs_;
  std::optional<store::Database> database_;
};

void PrintRuns(const Invocation& invocation, const engine::Response& response, double threshold) {
  std::vector<RunRow> rows = JudgedRows(response.results, threshold);
  RunTable table(invocation, /*can_read_ranks=*/!response.side_file && !rows.empty());
  for (const auto workload : Stretches(std::span(rows), HaveOneWorkload)) {
    table.AddWorkload(workload);
  }
  table.Print();
}

// Programs find each profile in its run's row.
void PrintProfiles(const Invocation& invocation, const engine::Response& response) {
  if (invocation.format() != Format::kTable && invocation.format() != Format::kMarkdown) return;
  for (const engine::JobResult& result : response.results) {
    if (!result.findings.profile) continue;
    PageSection section = ProfileSection(*result.findings.profile);
    section.title = Trim(fmt::format("Profile of {} {}", result.entrant, result.swept));
    PagePrinter(invocation.format() == Format::kMarkdown).Section(section);
  }
}

template <bool kProfiles>
Exit RunKernels(const Invocation& invocation) {
  engine::Request request = ReadRequest(invocation, /*is_check=*/false);
  request.profile = kProfiles;
  const engine::Response response =
      ExecuteEverywhere(invocation, request, ReadDestination(invocation), RunReporter(invocation));

  if (response.resumed > 0) {
    Note(fmt::format("Skipped {} already on record.", Count(response.resumed, "run")));
  }
  PrintRuns(invocation, response, ReadThreshold(invocation));
  PrintProfiles(invocation, response);
  NoteAssumedDrift(response);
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
    .details =
        "Without OP or --problem, every built-in operation is run. The kernels of a workload\n"
        "are timed in turns. One that fails is recorded with its status and log, the others\n"
        "go on, and the exit status is 3.",
    .example = "kerneldb run mean-reduction --kernel mine.cc --size small",
    .operands = {"[OP...]", 0, Operands::kAny},
    .flags = RunFlags(),
    .run = RunKernels<false>,
});

const Registration kProfile({
    .name = "profile",
    .purpose = Purpose::kRecord,
    .summary = "Run kernels, and find where their time goes",
    .details =
        "It does all that `run` does. Then further calls, which are not timed, give the hottest\n"
        "lines, the hardware's counters, and whether memory or arithmetic is the limit. On a GPU\n"
        "it uses Nsight Compute. The profile is kept with the run, and `show` gives it.",
    .example = "kerneldb profile mean-reduction --kernel mine.cc --size small",
    .operands = {"[OP...]", 0, Operands::kAny},
    .flags = RunFlags(),
    .run = RunKernels<true>,
});

}  // namespace
}  // namespace kerneldb::query
