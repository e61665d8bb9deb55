#include "query/cli/job_rows.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "query/answers/findings.h"
#include "query/cli/change_table.h"

namespace kerneldb::query {
namespace {

// Only JSON has room for what is nested or long.
std::vector<std::string> FindingColumns(Format format) {
  if (format == Format::kCsv) return {"stage", "custom_share"};
  if (format != Format::kJson && format != Format::kJsonl) return {};
  return {"stage", "custom_share", "diagnostics", "mismatch", "operators", "log", "profile"};
}

Row FindingCells(Format format, const engine::JobResult& result) {
  const Json object = FindingsObject(
      result.findings, engine::LogWithVerdict(result.log, result.status, result.message));
  Row cells;
  for (const std::string& name : FindingColumns(format)) cells.push_back(Cell::Of(object[name]));
  return cells;
}

Cell StatusCell(const engine::JobResult& result) {
  if (result.unsupported) return {"unsupported", Style::kCaution};
  return {std::string(StatusName(result.status)),
          result.status == Status::kPassed ? Style::kGood : Style::kBad};
}

Table CheckTableForPeople(std::span<const engine::JobResult> results) {
  Table table(Format::kTable, {{"operation"},
                               {"implementation"},
                               {"status"},
                               {"largest error", Fit::kDrop, true},
                               {"relative", Fit::kDrop, true}});
  const auto brief = [](std::optional<double> error) {
    return error ? fmt::format("{:.2g}", *error) : "";
  };
  for (const engine::JobResult& result : results) {
    table.Add({result.operation + (result.swept.empty() ? "" : " ") + result.swept, result.entrant,
               StatusCell(result), brief(result.maximum_absolute_error),
               brief(result.maximum_relative_error)});
  }
  return table;
}

}  // namespace

std::vector<RunRow> JudgedRows(std::span<const engine::JobResult> results, double threshold) {
  std::vector<RunRow> rows;
  std::vector<Change> changes;
  for (const engine::JobResult& result : results) {
    if (!result.run) continue;
    rows.push_back({&result});
    changes.push_back(ChangeAgainst(result.baseline, *result.run));
  }
  Judge(changes, threshold);
  for (size_t i = 0; i < rows.size(); ++i) rows[i].change = std::move(changes[i]);
  return rows;
}

ResultTable NewRunTable(Format format, std::vector<ShownColumn> shown, bool is_against) {
  std::vector<std::string> extra = {"roofline_fraction"}, last = FindingColumns(format);
  if (is_against) Append(extra, {"ratio", "ratio_low", "ratio_high", "verdict"});
  if (!last.empty()) last.insert(last.begin(), "speedup");
  return {format, std::move(shown), extra, last};
}

void AddNewRun(ResultTable& table, const RunRow& row, bool is_against) {
  const Change& change = row.change;
  Row extra = {row.result->roofline_fraction}, last = FindingCells(table.format(), *row.result);
  if (is_against) {
    Append(extra, {change.ratio, change.ratio_low, change.ratio_high, VerdictCell(change.verdict)});
  }
  if (!last.empty()) last.insert(last.begin(), SpeedupOf(change));
  table.Add(row.run(), extra, last);
}

Table CheckTable(Format format, std::span<const engine::JobResult> results) {
  if (format == Format::kTable) return CheckTableForPeople(results);
  std::vector<Column> columns = {{"operation"},
                                 {"workload"},
                                 {"implementation"},
                                 {"status"},
                                 {"message"},
                                 {"maximum_absolute_error"},
                                 {"maximum_relative_error"}};
  for (const std::string& name : FindingColumns(format)) columns.push_back({name});
  Table table(format, columns);
  for (const engine::JobResult& result : results) {
    Row row = {result.operation,
               result.sizes,
               result.entrant,
               StatusCell(result),
               result.status != Status::kPassed ? result.message : result.unsupported,
               result.maximum_absolute_error,
               result.maximum_relative_error};
    Append(row, FindingCells(format, result));
    table.Add(row);
  }
  return table;
}

}  // namespace kerneldb::query
