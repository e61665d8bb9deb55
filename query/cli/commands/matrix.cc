#include "query/answers/matrix.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/escape.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "query/answers/wording.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

// A matrix with the figures that were asked for.
struct Sheet {
  const Matrix* matrix = nullptr;
  MatrixFigure figure{};
  std::vector<std::map<size_t, double>> rows;
  std::vector<std::optional<double>> means;  // By entrant.
  std::vector<int64_t> counts;               // Of the rows that each mean is of.

  const store::Result& any() const {
    const auto passed =
        std::ranges::find_if(matrix->rows, [](const auto& row) { return row.best->passed(); });
    return *(passed != matrix->rows.end() ? *passed : matrix->rows.front()).best;
  }
  bool IsPartial(size_t entrant) const { return counts[entrant] < std::ssize(rows); }
  bool HasPartialMean() const {
    for (size_t entrant = 0; entrant < means.size(); ++entrant) {
      if (means[entrant] && IsPartial(entrant)) return true;
    }
    return false;
  }
};

Sheet SheetOf(const store::Database& database, const Matrix& matrix, MatrixFigure figure) {
  Sheet sheet{&matrix, figure};
  std::vector<std::vector<double>> columns(matrix.entrants.size());
  for (const Matrix::Row& row : matrix.rows) {
    for (const auto& [entrant, value] : sheet.rows.emplace_back(FiguresOf(database, row, figure))) {
      if (value > 0) columns[entrant].push_back(value);
    }
  }
  for (const std::vector<double>& column : columns) {
    sheet.counts.push_back(std::ssize(column));
    sheet.means.push_back(column.empty() ? std::nullopt
                                         : std::optional(GeometricMean(column).value));
  }
  return sheet;
}

// Two projects may each have an entrant of one name.
std::map<int64_t, std::string> EntrantTitles(std::span<const Sheet> sheets) {
  std::map<std::string, std::map<int64_t, const store::Result*>> by_name;
  for (const Sheet& sheet : sheets) {
    for (const Matrix::Entrant& entrant : sheet.matrix->entrants) {
      by_name[entrant.any->implementation][entrant.any->entrant_row] = entrant.any;
    }
  }
  std::map<int64_t, std::string> titles;
  for (const auto& [name, entrants] : by_name) {
    for (const auto& [row, run] : entrants) {
      titles[row] = entrants.size() > 1 ? fmt::format("{} ({})", name, run->project) : name;
    }
  }
  return titles;
}

std::string UnitName(const Sheet& sheet) {
  constexpr const char* kUnits[] = {"ms", "GFLOP/s", "GB/s", "ratio"};
  const bool is_rate = sheet.figure == MatrixFigure::kMeasured && !sheet.any().latency_ms;
  return is_rate ? sheet.any().unit.value_or("") : kUnits[static_cast<int>(sheet.figure)];
}

Cell FailedIn(const Matrix::Row& row, const std::map<int64_t, std::string>& titles) {
  Json statuses;
  for (const auto& [entrant, cell] : row.cells) {
    if (!cell.run->passed()) statuses[titles.at(cell.run->entrant_row)] = cell.run->status;
  }
  return Cell::Of(statuses);
}

// Programs get one table, with a column for every entrant, and times in milliseconds.
void PrintSheetsForPrograms(Format format, std::span<const Sheet> sheets) {
  std::vector<Column> columns = {{"row"},     {"operation"}, {"workload"}, {"hardware"}, {"host"},
                                 {"threads"}, {"protocol"},  {"unit"},     {"failed"}};
  std::map<int64_t, size_t> places;
  WorkloadNames names;
  const std::map<int64_t, std::string> titles = EntrantTitles(sheets);
  for (const Sheet& sheet : sheets) {
    for (const Matrix::Row& row : sheet.matrix->rows) names.Add(*row.best);
    for (const Matrix::Entrant& entrant : sheet.matrix->entrants) {
      const int64_t row = entrant.any->entrant_row;
      if (places.try_emplace(row, columns.size()).second) columns.push_back({titles.at(row)});
    }
  }
  Table table(format, columns);
  for (const Sheet& sheet : sheets) {
    const store::Result& any = sheet.any();
    const std::optional<double> nanoseconds = NanosecondsPer(any.unit.value_or(""));
    const double divisor =
        sheet.figure == MatrixFigure::kMeasured && nanoseconds ? 1e6 / *nanoseconds : 1;
    const auto add = [&](Row row, const Cell& unit, const Cell& failed, const auto& cell_of) {
      Append(row, {any.hardware, any.host, any.threads, any.protocol, unit, failed});
      row.resize(columns.size());
      for (size_t i = 0; const Matrix::Entrant& entrant : sheet.matrix->entrants) {
        row[places.at(entrant.any->entrant_row)] = cell_of(i++);
      }
      table.Add(row);
    };
    for (size_t r = 0; const Matrix::Row& row : sheet.matrix->rows) {
      const std::map<size_t, double>& figures = sheet.rows[r++];
      add({"workload", row.best->operation,
           names.Of(row.best->workload_row, WorkloadNames::kWhole)},
          UnitName(sheet), FailedIn(row, titles),
          [&](size_t i) { return figures.contains(i) ? figures.at(i) / divisor : Cell(); });
    }
    if (sheet.HasPartialMean()) {
      add({"measured", {}, {}}, {}, {}, [&](size_t i) { return Cell(sheet.counts[i]); });
    }
    add({"geomean", {}, {}}, UnitName(sheet), {},
        [&](size_t i) { return sheet.means[i] ? *sheet.means[i] / divisor : Cell(); });
    add({"wins", {}, {}}, {}, {}, [&](size_t i) { return Cell(sheet.matrix->entrants[i].wins); });
  }
  table.Print();
}

class SheetPrinter {
 public:
  SheetPrinter(Format format, const Sheet& sheet)
      : format_(format),
        sheet_(sheet),
        matrix_(*sheet.matrix),
        titles_(EntrantTitles({&sheet, 1})) {
    for (const Matrix::Row& row : matrix_.rows) {
      names_.Add(*row.best);
      has_one_operation_ &= OperationOf(*row.best) == OperationOf(sheet.any());
    }
  }

  // Entrants that the terminal has no room for go on in further panels.
  void Print() const {
    PrintRemark(Caption(), Style::kBold);
    const size_t panel = EntrantsInPanel();
    for (size_t first = 0; first < matrix_.entrants.size(); first += panel) {
      if (first > 0 || format_ == Format::kMarkdown) query::Print("\n");
      PrintPanel(first, std::min(first + panel, matrix_.entrants.size()));
    }
    if (format_ == Format::kLatex) return;  // They are in the table, so that they are typeset.
    for (const std::string& remark : Remarks()) {
      if (format_ == Format::kMarkdown) query::Print("\n");
      PrintRemark(remark, Style::kPlain);
    }
  }

 private:
  std::string Caption() const {
    const store::Result& any = sheet_.any();
    const std::string measured =
        fmt::format("{} {}", any.statistic.value_or(""), any.metric.value_or(""));
    std::vector<std::string> parts = {
        has_one_operation_ ? OperationOf(any) : "", names_.Shared(), MachineOf(any), any.protocol,
        sheet_.figure == MatrixFigure::kMeasured ? std::string(Trim(measured))
        : sheet_.figure == MatrixFigure::kBehind ? "times as slow as the best shown"
                                                 : UnitName(sheet_)};
    std::erase(parts, "");
    return Join(parts, kFactSeparator);
  }

  std::vector<std::string> Remarks() const {
    std::vector<std::string> remarks;
    if (sheet_.HasPartialMean()) {
      remarks.emplace_back("* Of only the workloads that it has a figure for.");
    }
    if (matrix_.mixes_environments) {
      remarks.emplace_back("Some rows have runs under different drivers or systems.");
    }
    return remarks;
  }

  void PrintRemark(const std::string& text, Style style) const {
    if (format_ != Format::kTable) {
      return query::Print(
          (format_ == Format::kLatex ? "% " + Printable(text) : MarkdownText(text)) + '\n');
    }
    PrintHeading(text, style);
  }

  std::string RowTitle(const Matrix::Row& row) const {
    if (!has_one_operation_) {
      return std::string(Trim(OperationOf(*row.best) + ' ' +
                              names_.Of(row.best->workload_row, WorkloadNames::kDistinct)));
    }
    return names_.Of(row.best->workload_row, WorkloadNames::kUnshared);
  }

  size_t EntrantsInPanel() const {
    constexpr size_t kLeastForFigure = 10;
    const std::optional<size_t> room = format_ == Format::kTable ? TerminalWidth() : std::nullopt;
    if (!room) return matrix_.entrants.size();
    size_t left = 0;
    size_t each = kLeastForFigure;
    for (const Matrix::Row& row : matrix_.rows) {
      left = std::max(left, DisplayWidth(Printable(RowTitle(row))));
    }
    left = std::clamp<size_t>(left, kLeastForFigure, std::max(*room / 2, kLeastForFigure));
    size_t all = left;
    for (const auto& [row, title] : titles_) {
      const size_t width = std::max(WidthOverFigures(title) + 2, kLeastForFigure);
      each = std::max(each, width);
      all += width;
    }
    return all <= *room ? titles_.size()
                        : std::max<size_t>((*room - std::min(left, *room)) / each, 1);
  }

  std::string FigureText(double value) const {
    if (sheet_.figure == MatrixFigure::kMeasured) {
      return FormatQuantity(value, sheet_.any().unit.value_or(""));
    }
    return sheet_.figure == MatrixFigure::kBehind ? FormatRatio(value) : FormatNumber(value);
  }

  Cell FigureCell(size_t row, size_t entrant) const {
    const auto cell = matrix_.rows[row].cells.find(entrant);
    if (cell == matrix_.rows[row].cells.end()) return {"–", Style::kDim};
    if (!cell->second.run->passed()) return {"failed", Style::kBad};
    const auto figure = sheet_.rows[row].find(entrant);
    if (figure == sheet_.rows[row].end()) return {"?", Style::kDim};
    return {FigureText(figure->second),
            cell->second.wins && matrix_.entrants.size() > 1 ? Style::kBold : Style::kPlain};
  }

  void PrintPanel(size_t first, size_t end) const {
    std::vector<Column> columns = {{has_one_operation_ ? "workload" : "operation", Fit::kName}};
    Row means = {"geomean"};
    Row wins = {"wins"};
    for (size_t i = first; i < end; ++i) {
      columns.push_back({titles_.at(matrix_.entrants[i].any->entrant_row),
                         TerminalWidth() ? Fit::kFigures : Fit::kKeep, true});
      means.emplace_back(
          sheet_.means[i] ? (sheet_.IsPartial(i) ? "*" : "") + FigureText(*sheet_.means[i]) : "–");
      wins.emplace_back(matrix_.entrants[i].wins);
    }
    Table table(format_, columns);
    for (size_t r = 0; r < matrix_.rows.size(); ++r) {
      Row row = {RowTitle(matrix_.rows[r])};
      for (size_t i = first; i < end; ++i) row.push_back(FigureCell(r, i));
      table.Add(row);
    }
    table.AddRule();
    table.Add(means);
    table.Add(wins);
    for (const std::string& remark :
         format_ == Format::kLatex ? Remarks() : std::vector<std::string>()) {
      table.AddNote(remark);
    }
    table.Print();
  }

  Format format_;
  const Sheet& sheet_;
  const Matrix& matrix_;
  std::map<int64_t, std::string> titles_;
  WorkloadNames names_;
  bool has_one_operation_ = true;
};

Exit ShowMatrix(const Invocation& invocation) {
  const std::vector<std::string> names(std::begin(kMatrixFigureNames),
                                       std::end(kMatrixFigureNames));
  const std::string name = invocation.Choice("metric", names).value_or(names.front());
  const auto figure = static_cast<MatrixFigure>(std::ranges::find(names, name) - names.begin());
  const store::Database database = invocation.OpenDatabase();
  const auto [runs, outdated] = SelectMatrixRuns(database, ReadFilter(invocation));
  if (outdated > 0) {
    Note(fmt::format("Left out {} of a problem's earlier definition.", Count(outdated, "run")));
  }
  const std::vector<Matrix> matrices = Tabulate(PointersTo(runs));
  std::vector<Sheet> sheets;
  bool has_figures = false;
  for (const Matrix& matrix : matrices) {
    const Sheet& sheet = sheets.emplace_back(SheetOf(database, matrix, figure));
    has_figures |= std::ranges::any_of(sheet.rows, [](const auto& row) { return !row.empty(); });
  }
  if (!has_figures &&
      std::ranges::any_of(sheets, [](const Sheet& sheet) { return sheet.any().passed(); })) {
    throw Error(
        "none of these runs records its {}; `kerneldb run` does, for a problem that counts them",
        figure == MatrixFigure::kGigaflops ? "FLOPs" : "bytes");
  }
  if (!IsForReading(invocation.format())) {
    PrintSheetsForPrograms(invocation.format(), sheets);
    return Exit::kDone;
  }
  if (sheets.empty()) {
    Note(
        "No standing run with a time or a rate matches; `kerneldb list` has the replaced ones "
        "too.");
  }
  for (const Sheet& sheet : sheets) {
    if (&sheet != &sheets.front()) Print("\n");
    SheetPrinter(invocation.format(), sheet).Print();
  }
  return Exit::kDone;
}

const Registration kMatrix({
    .name = "matrix",
    .purpose = Purpose::kAsk,
    .summary = "Show workloads down and entrants across, with each one's geometric mean and wins",
    .details = "It has each entrant's standing runs, in one table for each machine and protocol.\n"
               "Entrants that tie for the first place all win.",
    .example = "kerneldb matrix --op level3 --hardware pcie --metric ratio --format latex",
    .flags = Flags{{"metric", "time|gflops|gbps|ratio",
                    "What a cell shows; ratio is to the row's best"}} +
             FilterFlags({"limit"}),
    .run = ShowMatrix,
    .writes_latex = true,
});

}  // namespace
}  // namespace kerneldb::query
