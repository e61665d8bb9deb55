#include "query/cli/result_table.h"

#include <algorithm>

#include "base/text.h"
#include "query/answers/standing.h"
#include "query/answers/wording.h"

namespace kerneldb::query {

using store::Result;

namespace {

// Scripts may read CSV by position. So a command's own columns stay where they were released, ahead
// of this and any later column of the view.
constexpr std::string_view kFirstAfterExtra = "sitting";

// All the columns would not fit on a page.
bool IsPrinted(Format format, std::string_view column) {
  constexpr std::string_view kInMarkdown[] = {
      "run_id", "operation", "workload", "implementation", "hardware", "host",
      "status", "value",     "unit",     "observed_at",    "stale",    "rank"};
  return format != Format::kMarkdown || std::ranges::count(kInMarkdown, column) > 0;
}

std::vector<Column> ResultColumns(Format format, const std::vector<ShownColumn>& shown,
                                  const std::vector<std::string>& extra,
                                  const std::vector<std::string>& last) {
  std::vector<Column> columns;
  if (format == Format::kTable) {
    for (const ShownColumn& each : shown) columns.push_back(each.column);
    return columns;
  }
  const Result blank;
  store::ForEachColumn(blank, [&](const char* name, const auto&) {
    if (name == kFirstAfterExtra) {
      for (const std::string& own : extra) columns.push_back({own});
    }
    if (IsPrinted(format, name)) columns.push_back({name});
  });
  for (const std::string& own : last) columns.push_back({own});
  return columns;
}

}  // namespace

namespace shown {

ShownColumn RunId(Fit fit) {
  return {{"run", fit}, [](const Result& r) { return Cell(r.run_id, Style::kDim); }};
}

ShownColumn Operation() { return {{"operation", Fit::kContext}, &Result::operation}; }
ShownColumn Workload() { return {{"workload", Fit::kContext}, Cell::WorkloadOf}; }
ShownColumn Implementation(Fit fit) { return {{"implementation", fit}, &Result::implementation}; }

ShownColumn Hardware() {
  return {{"hardware", Fit::kContext},
          [](const Result& r) { return TerminalWidth() ? MachineOf(r) : r.hardware; }};
}

ShownColumn Machine() { return {{"machine", Fit::kContext}, MachineOf}; }
ShownColumn Protocol() { return {{"protocol", Fit::kContext}, &Result::protocol}; }
ShownColumn Rank() { return {{"rank", Fit::kKeep, true}, &Result::rank}; }

ShownColumn Time() {
  return {{"result", Fit::kKeep, true}, [](const Result& r) {
            return Cell(OutcomeOf(r), r.passed() ? Style::kPlain : Style::kBad);
          }};
}

ShownColumn Uncertainty() {
  return {{"95%", Fit::kDrop, true}, [](const Result& r) {
            const std::optional<std::string> text = UncertaintyOf(r);
            return text ? Cell(*text, Style::kDim) : Cell();
          }};
}

ShownColumn Observed() {
  return {{"observed", Fit::kDrop}, [](const Result& r) { return FormatDate(r.observed); }};
}

ShownColumn Remark(Fit fit) {
  return {{"", fit}, [](const Result& r) {
            if (r.retracted) return Cell("Retracted.", Style::kBad);
            if (r.trial) return Cell("Trial.", Style::kDim);
            if (r.superseded) return Cell("Superseded.", Style::kDim);
            return r.stale ? Cell(std::string(kStaleNotice), Style::kCaution) : Cell();
          }};
}

std::vector<ShownColumn> Listing() {
  return {RunId(),    Observed(), Operation(), Workload(),           Implementation(),
          Hardware(), Time(),     Rank(),      Remark(Fit::kContext)};
}

}  // namespace shown

ResultTable::ResultTable(Format format, std::vector<ShownColumn> shown,
                         const std::vector<std::string>& extra,
                         const std::vector<std::string>& last)
    : format_(format),
      shown_(std::move(shown)),
      table_(format, ResultColumns(format, shown_, extra, last)) {}

void ResultTable::Add(const Result& result, const Row& extra, const Row& last) {
  Row row;
  if (format_ == Format::kTable) {
    for (const ShownColumn& each : shown_) row.push_back(each.cell(result));
  } else {
    store::ForEachColumn(result, [&](const char* name, const auto& member) {
      if (name == kFirstAfterExtra) Append(row, extra);
      if (!IsPrinted(format_, name)) return;
      row.push_back(name == std::string_view("workload") ? Cell::WorkloadOf(result) : Cell(member));
    });
    Append(row, last);
  }
  table_.Add(row);
}

void ResultTable::AddUnsettledTies(std::span<const Result> group,
                                   const std::optional<std::string>& database) {
  for (auto& [sentence, command] : UnsettledTies(group)) {
    if (database) Append(command, {"--db", *database});
    table_.AddNote(sentence, Style::kCaution);
    table_.AddNote("  " + JoinWords(command));
  }
}

void ResultTable::Print(std::string_view if_empty) {
  if (format_ == Format::kTable && table_.rows() == 0) Note(if_empty);
  table_.Print();
}

}  // namespace kerneldb::query
