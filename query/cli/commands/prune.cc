#include "db/store/prune.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

store::PruneRequest ReadPruneRequest(const Invocation& invocation,
                                     const store::Database& database) {
  const int64_t days = ParseInteger(store::GetSetting(database, "stale-days").value()).value();
  store::PruneRequest request{
      ReadFilter(invocation),
      invocation.Date("before").value_or(invocation.Today() - std::chrono::days(days))};
  if (invocation.Has("logs") || invocation.Has("samples") || invocation.Has("trials")) {
    request.logs = invocation.Has("logs");
    request.samples = invocation.Has("samples");
    request.trials = invocation.Has("trials");
  }
  request.standing = invocation.Has("standing");
  return request;
}

std::string SizeText(uintmax_t bytes) {
  return bytes < 1000 ? fmt::format("{} B", bytes)
                      : FormatQuantity(static_cast<double>(bytes), "bytes");
}

void PrintPlan(Format format, const store::PruneRequest& request, const store::PrunePlan& plan) {
  const bool for_people = IsForReading(format);
  Table table(format, {{"what"}, {"count"}, {for_people ? "frees" : "bytes", Fit::kKeep, true}});
  for (const auto& [name, part] :
       {std::pair("logs", plan.logs), {"samples", plan.samples}, {"trials", plan.trials}}) {
    table.Add({name, part.count, for_people ? Cell(SizeText(part.bytes)) : Cell(part.bytes)});
  }
  table.Print();
  Note(fmt::format("These are of runs from before {}.", FormatDate(request.before)));
  if (plan.spared > 0) {
    Note(fmt::format("{} spared for being {}signed, flagged, attested or a parent.",
                     Count(plan.spared, "run is", "runs are"),
                     request.standing ? "" : "standing or the fastest (see --standing), "));
  }
  if (plan.demoted > 0) {
    Note(fmt::format("Without raw samples, the evidence of {} falls from reproducible to reported.",
                     Count(plan.demoted, "run")));
  }
}

Exit PruneRuns(const Invocation& invocation) {
  if (invocation.Has("yes") && invocation.Has("dry-run")) {
    throw UsageError("--yes excludes --dry-run");
  }
  store::Database database = invocation.OpenDatabase(store::Access::kWrite);
  const store::PruneRequest request = ReadPruneRequest(invocation, database);
  const uintmax_t size = std::filesystem::file_size(invocation.DatabasePath());
  bool is_empty = true;
  store::Prune(database, request, [&](const store::PrunePlan& plan) {
    PrintPlan(invocation.format(), request, plan);
    Flush();
    is_empty = plan.logs.count + plan.samples.count + plan.trials.count == 0;
    return invocation.Has("yes") && !is_empty;
  });
  if (is_empty || !invocation.Has("yes")) {
    Note(is_empty ? "There is nothing to prune."
                  : "Nothing was changed. With --yes they go, for good.");
    return Exit::kDone;
  }
  try {
    store::Compact(database);
    Note(fmt::format("Pruned. The file went from {} to {}.", SizeText(size),
                     SizeText(std::filesystem::file_size(invocation.DatabasePath()))));
  } catch (const Error& error) {
    Warn(fmt::format("pruned, and new runs will take the room; but the file is no smaller: {}",
                     error.what()));
  }
  return Exit::kDone;
}

const Registration kPrune({
    .name = "prune",
    .purpose = Purpose::kVouch,
    .summary = "Free the room of old logs, raw samples and trials",
    .details =
        "It says what it would free, and changes nothing without --yes. No rank changes, and\n"
        "every run but a trial keeps its figures and its source. A run that is signed, flagged\n"
        "or attested keeps everything.",
    .example = "kerneldb prune --before 2026-06-01 --yes",
    .flags = Flags{{"before", "DATE", "Of runs before DATE (else those older than stale-days)"},
                   {"logs", "", "Drop logs; without any of these three, all three go"},
                   {"samples", "", "Drop raw samples"},
                   {"trials", "", "Drop trials whole"},
                   {"standing", "", "Also of runs that stand, or are their group's fastest ever"},
                   {"yes", "", "Do it"},
                   {"dry-run", "", "Only say what would go, which is the default"}} +
             FilterFlags({"limit"}),
    .run = PruneRuns,
});

}  // namespace
}  // namespace kerneldb::query
