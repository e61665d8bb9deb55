#include "query/cli/change_table.h"

#include <algorithm>

#include "base/units.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

Cell SideCell(const store::Observations& runs, std::optional<double> value, std::string_view unit) {
  if (runs.empty()) return {};
  if (!runs.back().passed()) return {std::string(StatusName(runs.back().status)), Style::kBad};
  return value ? FormatQuantity(*value, unit) : "passed";
}

void PrintChangesForPeople(Format format, std::span<const Change> changes) {
  const bool has_several_machines = std::ranges::any_of(changes, [&](const Change& change) {
    return MachineOf(change.subject) != MachineOf(changes.front().subject);
  });
  std::vector<Column> columns = {{"verdict"},
                                 {"operation", Fit::kContext},
                                 {"implementation", Fit::kContext},
                                 {"before", Fit::kKeep, true},
                                 {"after", Fit::kKeep, true},
                                 {"ratio", Fit::kKeep, true},
                                 {"noise", Fit::kDrop, true}};
  if (has_several_machines) columns.push_back({"machine", Fit::kContext});
  columns.push_back({"workload", Fit::kContext});
  Table table(format, columns);
  for (const Change& change : changes) {
    const store::Result& r = change.subject;
    Row row = {Cell(std::string(VerdictInWords(change)), StyleOf(change.verdict)),
               OperationOf(r),
               r.implementation,
               SideCell(change.runs_before, change.before, change.unit),
               SideCell(change.runs_after, change.after, change.unit),
               change.ratio ? RatioText(*change.ratio, change.error) : "",
               Cell(change.noise.value_or(0) > 0 ? FormatPercent(*change.noise) : "", Style::kDim)};
    if (has_several_machines) row.emplace_back(MachineOf(r));
    row.push_back(Cell::WorkloadOf(r));
    table.Add(row);
  }
  table.Print();
}

void PrintChangesForPrograms(Format format, std::span<const Change> changes,
                             const std::optional<MeanRatio>& mean) {
  Table table(format, {{"operation"},
                       {"problem"},
                       {"workload"},
                       {"implementation"},
                       {"hardware"},
                       {"host"},
                       {"before"},
                       {"after"},
                       {"unit"},
                       {"ratio"},
                       {"ratio_low"},
                       {"ratio_high"},
                       {"noise"},
                       {"verdict"},
                       {"status"},
                       {"before_run"},
                       {"after_run"},
                       {"differences"},
                       {"geomean"}});
  const auto unless_empty = [](const std::string& text) { return text.empty() ? Cell() : text; };
  const auto run_id = [](const store::Observations& runs) {
    return runs.empty() ? Cell() : runs.back().digest.Short();
  };
  for (const Change& change : changes) {
    const store::Result& r = change.subject;

    table.Add({r.operation, r.problem, r.workload, r.implementation, r.hardware, r.host,
               change.before, change.after, unless_empty(change.unit), change.ratio,
               change.ratio_low, change.ratio_high, change.noise, VerdictCell(change.verdict),
               change.runs_after.empty() ? Cell() : r.status, run_id(change.runs_before),
               run_id(change.runs_after), unless_empty(change.differences),
               mean ? mean->ratio : Cell()});
  }
  table.Print();
}

}  // namespace

Style StyleOf(Verdict verdict) {
  if (verdict <= Verdict::kRegressed) return Style::kBad;
  if (verdict == Verdict::kMissing || verdict == Verdict::kInconclusive) return Style::kCaution;
  return verdict == Verdict::kImproved ? Style::kGood : Style::kPlain;
}

Cell VerdictCell(Verdict verdict) {
  if (verdict == Verdict::kNone) return {};
  return {std::string(VerdictName(verdict)), StyleOf(verdict)};
}

void PrintChanges(Format format, std::span<const Change> changes, std::optional<int64_t> limit) {
  const auto shown =
      changes.first(std::min<size_t>(changes.size(), limit.value_or(changes.size())));
  if (format == Format::kTable || format == Format::kMarkdown) {
    PrintChangesForPeople(format, shown);
  } else {
    PrintChangesForPrograms(format, shown, MeanOfRatios(changes));
  }
}

}  // namespace kerneldb::query
