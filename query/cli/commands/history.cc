#include "query/answers/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "db/store/results.h"
#include "query/answers/wording.h"
#include "query/cli/change_table.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"

namespace kerneldb::query {
namespace {

using store::Observation;

// The newest runs, with × for a failure. The scale spans at least 10%, so that noise looks flat.
std::string Sparkline(std::span<const Observation> runs, size_t width) {
  constexpr std::string_view kBlocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr double kLeastSpan = 0.1;
  runs = runs.last(std::min(width, runs.size()));
  std::vector<std::string> marks;
  for (const Observation& run : runs) marks.emplace_back(run.passed() ? "·" : "×");
  const std::vector<size_t> measured = MeasuredRuns(runs);
  if (measured.empty()) return Join(marks, "");
  const auto height = [&](size_t i) { return std::log(*runs[i].value); };
  const auto [lowest, highest] = std::ranges::minmax(measured, {}, height);
  const double span = std::max(height(highest) - height(lowest), kLeastSpan);
  for (const size_t i : measured) {
    marks[i] = kBlocks[std::lround(7 * (height(i) - height(lowest)) / span)];
  }
  return Join(marks, "");
}

// For each run, the change point that it is, if it is one.
std::vector<std::optional<ChangePoint>> ChangeAtEach(const History& history) {
  std::vector<std::optional<ChangePoint>> changes(history.series.runs.size());
  for (const ChangePoint& point : history.change_points) changes[point.run] = point;
  return changes;
}

Cell ChangeCell(const ChangePoint& point, std::string_view unit, std::string_view suffix = "") {
  const double ratio = point.after / point.before;
  return {fmt::format("{} → {} ({}){}", FormatQuantity(point.before, unit),
                      FormatQuantity(point.after, unit), FormatRatio(ratio), suffix),
          StyleOf(DirectionOf(ratio, unit))};
}

void PrintEachRun(const store::Database& database, const History& history,
                  const WorkloadNames& names) {
  const store::Series& series = history.series;
  const store::Result& about = series.newest;
  Print(Styled(Printable(fmt::format("{} · {}", OperationOf(about), about.implementation)),
               Style::kBold) +
        '\n');
  const std::string workload = names.Of(about.workload_row, WorkloadNames::kWhole);
  if (!workload.empty()) Print(Printable(workload) + '\n');
  Print(Styled(Printable(MachineOf(about) + " · " + about.protocol), Style::kDim) + '\n');
  if (series.runs.size() > 1) Print(Sparkline(series.runs, TerminalWidth().value_or(80)) + '\n');
  Print("\n");

  const std::vector<ShownColumn> shown = {shown::RunId(Fit::kDrop), shown::Time(),
                                          shown::Uncertainty()};
  Table table(Format::kTable, {{"observed"},
                               shown[0].column,
                               {"revision", Fit::kName},
                               {"commit", Fit::kDrop},
                               shown[1].column,
                               shown[2].column,
                               {"change"}});
  const auto changes = ChangeAtEach(history);
  for (size_t i = 0; const Observation& run : series.runs) {
    store::Result r{.run_id = run.digest.Short(),
                    .status = std::string(StatusName(run.status)),
                    .value = run.value,
                    .unit = run.metric.unit};
    if (run.interval) std::tie(r.ci_low, r.ci_high) = std::tuple_cat(*run.interval);
    const auto& change = changes[i++];
    table.Add({FormatDate(run.observed), shown[0].cell(r), run.revision, CommitOf(database, run),
               shown[1].cell(r), shown[2].cell(r),
               change ? ChangeCell(*change, run.metric.unit) : Cell()});
  }
  table.Print();
}

void PrintEachSeries(std::span<const History> all) {
  constexpr size_t kSparklineWidth = 20;
  const ShownColumn newest = shown::Time();
  Table table(Format::kTable, {{"run"},
                               {"operation", Fit::kContext},
                               {"implementation", Fit::kContext},
                               {"runs"},
                               {"trend", Fit::kDrop},
                               newest.column,
                               {"last change", Fit::kDrop},
                               {"machine", Fit::kContext},
                               {"workload", Fit::kContext}});
  for (const History& history : all) {
    const auto& [key, r, runs] = history.series;
    Cell last_change;
    for (const ChangePoint& point : history.change_points) {
      const Observation& run = runs[point.run];
      last_change = ChangeCell(point, run.metric.unit, " on " + FormatDate(run.observed));
    }
    table.Add({Cell(r.run_id, Style::kDim), r.operation, r.implementation, runs.size(),
               Sparkline(runs, kSparklineWidth), newest.cell(r), last_change, MachineOf(r),
               Cell::WorkloadOf(r)});
  }
  table.Print();
  Note(fmt::format("{} match; `kerneldb history RUN` shows the runs of one.",
                   Count(std::ssize(all), "series", "series")));
}

void PrintHistoryRows(Format format, std::span<const History> all) {
  Table table(format,
              {{"run_id"},     {"operation"},  {"problem"}, {"workload"},     {"implementation"},
               {"hardware"},   {"host"},       {"threads"}, {"protocol"},     {"observed_at"},
               {"revision"},   {"git_commit"}, {"status"},  {"value"},        {"unit"},
               {"latency_ms"}, {"ci_low"},     {"ci_high"}, {"change_point"}, {"change_ratio"}});
  for (const History& history : all) {
    const auto& [key, r, runs] = history.series;
    const auto changes = ChangeAtEach(history);
    for (size_t i = 0; const Observation& run : runs) {
      const auto& change = changes[i++];
      const auto scale = run.value ? NanosecondsPer(run.metric.unit) : std::nullopt;
      table.Add({run.digest.Short(),
                 r.operation,
                 r.problem,
                 r.workload,
                 r.implementation,
                 r.hardware,
                 r.host,
                 r.threads,
                 r.protocol,
                 FormatTime(run.observed),
                 run.revision,
                 run.git_commit,
                 std::string(StatusName(run.status)),
                 run.value,
                 run.value ? run.metric.unit : Cell(),
                 scale ? *run.value * *scale / 1e6 : Cell(),
                 run.interval ? (*run.interval)[0] : Cell(),
                 run.interval ? (*run.interval)[1] : Cell(),
                 change.has_value(),
                 change ? change->after / change->before : Cell()});
    }
  }
  table.Print();
}

Exit ShowHistory(const Invocation& invocation) {
  constexpr size_t kMostInFull = 4;
  const Filter filter = ReadFilter(invocation);
  std::optional<std::string> run;
  if (!invocation.operands().empty()) run = invocation.operands().front();
  const store::Database database = invocation.OpenDatabase();
  const std::vector<History> all = SelectHistories(database, filter, run);
  if (invocation.format() != Format::kTable) {
    PrintHistoryRows(invocation.format(), all);
  } else if (all.empty()) {
    Note("No runs. Trials and retracted runs are no part of a history.");
  } else if (all.size() > kMostInFull) {
    PrintEachSeries(all);
  } else {
    WorkloadNames names;
    for (const History& history : all) names.Add(history.series.newest);
    for (const History& history : all) {
      if (&history != &all.front()) Print("\n");
      PrintEachRun(database, history, names);
    }
  }
  return Exit::kDone;
}

const Registration kHistory({
    .name = "history",
    .purpose = Purpose::kAsk,
    .summary = "Show a series over time, with its revisions and change points",
    .details =
        "A series is one entrant on one workload, protocol and machine. Name one of its runs,\n"
        "or choose with the filters; more than four series get a line each.\n"
        "--limit keeps the newest runs of each.",
    .example = "kerneldb history --op mamba2 --impl cpu-tuned",
    .operands = {"[RUN]", 0, 1},
    .flags = FilterFlags(),
    .run = ShowHistory,
});

}  // namespace
}  // namespace kerneldb::query
