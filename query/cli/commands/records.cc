#include "query/answers/records.h"

#include <cmath>

#include "base/units.h"
#include "query/answers/wording.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"

namespace kerneldb::query {
namespace {

Row RecordCells(const RecordRun& record, Time today, bool is_rounded) {
  const store::Result* previous = record.previous ? &*record.previous : nullptr;
  const std::optional<double> speedup = record.Speedup();
  const double days = record.DaysStood(today);
  return {previous != nullptr ? previous->run_id : Cell(),
          previous != nullptr ? previous->implementation : Cell(),
          previous != nullptr ? previous->value : Cell(),
          is_rounded && speedup ? Cell(FormatRatio(*speedup)) : Cell(speedup),
          record.beaten_at ? FormatTime(*record.beaten_at) : Cell(),
          is_rounded ? Cell(std::round(days * 10) / 10) : Cell(days)};
}

void PrintRecords(Format format, std::span<const RecordRun> records, Time today) {
  const RecordRun* current = nullptr;
  ShownColumn observed = shown::Observed();
  observed.column.fit = Fit::kKeep;
  ResultTable table(
      format,
      {observed,
       shown::Operation(),
       shown::Workload(),
       shown::Machine(),
       shown::Protocol(),
       shown::Implementation(Fit::kName),
       shown::Time(),
       {{"by", Fit::kKeep, true},
        [&](const store::Result&) { return GainText(current->Speedup()); }},
       {{"stood", Fit::kKeep, true},
        [&](const store::Result&) {
          return Cell(FormatDays(current->DaysStood(today)) + (current->beaten_at ? "" : "+"),
                      current->beaten_at ? Style::kPlain : Style::kGood);
        }},
       shown::RunId(Fit::kDrop),
       {{"beat", Fit::kDrop},
        [&](const store::Result&) {
          return Cell(current->previous ? current->previous->run_id : "", Style::kDim);
        }}},
      {},
      {"previous_run_id", "previous_implementation", "previous_value", "speedup", "beaten_at",
       "days_stood"});
  for (const RecordRun& record : records) {
    current = &record;
    table.Add(record.run, {}, RecordCells(record, today, IsForReading(format)));
  }
  table.Print("No records.");
}

Exit ShowRecords(const Invocation& invocation) {
  const std::vector<RecordRun> records =
      FindRecords(invocation.OpenDatabase(), ReadFilter(invocation), invocation.Date("as-of"));
  for (const std::span<const RecordRun> part :
       PartsForTables<RecordRun>(invocation.format(), records)) {
    if (part.data() != records.data()) Print("\n");
    PrintRecords(invocation.format(), part, invocation.Today());
  }
  return Exit::kDone;
}

const Registration kRecords({
    .name = "records",
    .purpose = Purpose::kAsk,
    .summary = "List the runs that beat all earlier ones in their comparison group",
    .details =
        "Each has the run that it beat, by how much, and how long it stood; a + means that it\n"
        "still does. The filters choose among the records, and --limit keeps the newest.",
    .example = "kerneldb records --op mamba2 --since 2026-06-01",
    .flags = FilterFlags({"status"}),
    .run = ShowRecords,
});

}  // namespace
}  // namespace kerneldb::query
