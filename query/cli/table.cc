#include "query/cli/table.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/escape.h"
#include "base/text.h"
#include "db/model/canonical_json.h"

namespace kerneldb::query {
namespace {

// In the spool, a row for reading is cells between separators, each starting with its Style as a
// digit. A heading or a note is one such cell after its mark. A workload's text is its mark and its
// row in the database. Printable text holds none of these.
constexpr char kCellSeparator = '\x1f';
constexpr char kHeadingMark = '\x1e';
constexpr char kNoteMark = '\x1d';
constexpr char kRuleMark = '\x1c';
constexpr char kWorkloadMark = '\x1b';

char StyleDigit(Style style) { return static_cast<char>('0' + static_cast<int>(style)); }

StyledText DecodeCell(std::string_view cell) {
  return {std::string(cell.substr(1)), static_cast<Style>(cell[0] - '0')};
}

bool IsJson(Format format) { return format == Format::kJson || format == Format::kJsonl; }

std::string CellText(const Value& value, Format format) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* number = std::get_if<double>(&value)) {
    if (std::isfinite(*number)) return CanonicalNumber(*number);
    if (!IsJson(format)) return std::to_string(*number);
  }
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return IsJson(format) ? "null" : "";
  if (IsJson(format)) return PrintableJson(CanonicalString(*text));
  if (format == Format::kCsv) return CsvField(TerminalWidth() ? Printable(*text) : *text);
  return Printable(*text);
}

std::string HeadingLines(const StyledText& heading) {
  std::string lines;
  for (const std::string& line : WrapToWidth(heading.text, TerminalWidth().value_or(SIZE_MAX))) {
    lines += Styled(line, heading.style) + '\n';
  }
  return lines;
}

}  // namespace

void PrintHeading(const std::string& text, Style style) {
  Print(HeadingLines({Printable(text), style}));
}

Cell Cell::Of(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  Cell cell(CanonicalJson(json));
  cell.is_json = true;
  return cell;
}

Cell Cell::WorkloadOf(const store::Result& run) {
  Cell cell(run.workload);
  cell.workload_of = &run;
  return cell;
}

Table::Table(Format format, std::vector<Column> columns)
    : format_(format), widths_(std::move(columns)) {
  // `SELECT a.x, b.x` names two columns alike, and an object would keep only one.
  std::set<std::string> taken;
  for (const Column& column : widths_.columns()) {
    std::string key = column.name;
    for (int n = 2; !taken.insert(key).second; ++n) key = fmt::format("{}:{}", column.name, n);
    keys_.push_back(CellText(key, Format::kJson) + ": ");
  }
}

void Table::Add(const Row& row) {
  spool_.Add(IsForReading(format_) ? EncodeForReading(row) : EncodeForPrograms(row));
  ++rows_;
}

void Table::AddHeading(const std::string& text, Style style) { AddLine(kHeadingMark, text, style); }
void Table::AddNote(const std::string& text, Style style) { AddLine(kNoteMark, text, style); }

void Table::AddRule() {
  if (format_ == Format::kLatex) spool_.Add({&kRuleMark, 1});
}

void Table::AddLine(char mark, const std::string& text, Style style) {
  if (format_ != Format::kTable && format_ != Format::kLatex) return;
  spool_.Add(std::string{mark, StyleDigit(style)} + Printable(text));
}

std::string Table::EncodeForPrograms(const Row& row) const {
  std::string line;
  for (size_t i = 0; i < row.size(); ++i) {
    if (i > 0) line += IsJson(format_) ? ", " : ",";
    if (IsJson(format_)) line += keys_.at(i);
    line += IsJson(format_) && row[i].is_json ? PrintableJson(std::get<std::string>(row[i].value))
                                              : CellText(row[i].value, format_);
  }
  return IsJson(format_) ? '{' + line + '}' : line;
}

std::string Table::EncodeForReading(const Row& row) {
  std::string line;
  for (size_t i = 0; i < row.size(); ++i) {
    const Cell& cell = row[i];
    if (i > 0) line += kCellSeparator;
    line += StyleDigit(cell.style);
    if (cell.workload_of != nullptr) {
      workload_column_ = i;
      names_.Add(*cell.workload_of);
      workload_texts_.try_emplace(cell.workload_of->workload_row);
      line += kWorkloadMark + std::to_string(cell.workload_of->workload_row);
      continue;
    }
    const std::string text = CellText(cell.value, format_);
    line += text;
    if (is_open_) continue;
    widths_.Measure(i, text);
    if (std::holds_alternative<int64_t>(cell.value) || std::holds_alternative<double>(cell.value)) {
      widths_.AlignRight(i);
    }
  }
  return line;
}

void Table::Offer() {
  constexpr size_t kEnoughToWrite = 64 << 10;
  if (!is_open_ && rows_ > 0) unwritten_ = Opening();
  do {
    while (is_open_ && unwritten_.size() < kEnoughToWrite) {
      const std::optional<std::string_view> line = spool_.Take();
      if (!line) break;
      unwritten_ += Render(*line);
    }
  } while (PrintWithoutWaiting(unwritten_));
}

void Table::Print() {
  if (format_ == Format::kTable && rows_ == 0) return;
  query::Print(is_open_ ? unwritten_ : Opening());
  while (const std::optional<std::string_view> line = spool_.Take()) query::Print(Render(*line));
  query::Print(Closing());
}

std::vector<std::string> Table::Lines() {
  std::vector<std::string> lines;
  while (const std::optional<std::string_view> line = spool_.Take()) lines.emplace_back(*line);
  return lines;
}

std::string Table::Opening() {
  is_open_ = true;
  if (IsJson(format_)) return format_ == Format::kJson ? "[" : "";
  Row names;
  std::vector<StyledText> header;
  std::string alignments;
  for (const Column& column : widths_.columns()) {
    names.emplace_back(column.name);
    header.push_back({Printable(column.name), Style::kDim});
    alignments += column.right_aligned ? 'r' : 'l';
  }
  if (format_ == Format::kCsv) return EncodeForPrograms(names) + '\n';
  WordWorkloads(WorkloadNames::kWhole);
  if (format_ == Format::kMarkdown) {
    return RenderRow(header) + RenderRow(std::vector<StyledText>(header.size(), {"---"}));
  }
  if (format_ == Format::kLatex) {
    return fmt::format("\\begin{{tabular}}{{{}}}\n\\hline\n{}\\hline\n", alignments,
                       RenderRow(header));
  }
  const std::string heading = TerminalWidth() ? FitToTerminal() : "";
  return heading + RenderRow(header);
}

// Returns the heading, with what all the rows have in common.
std::string Table::FitToTerminal() {
  const size_t room = TerminalWidth().value();
  WordWorkloads(WorkloadNames::kUnshared);
  if (!widths_.Fits(room)) WordWorkloads(WorkloadNames::kDistinct);
  std::vector<std::string> shared;
  for (size_t i = 0; i < widths_.columns().size(); ++i) {
    if (i == workload_column_) shared.push_back(Printable(names_.Shared()));
    shared.push_back(widths_.Constant(i).value_or(""));
  }
  std::erase(shared, "");
  if (workload_column_) widths_.NeverCut(*workload_column_);  // 12383 would read as 12.
  widths_.Settle(room);
  return shared.empty() ? "" : HeadingLines({Join(shared, kFactSeparator), Style::kBold});
}

void Table::WordWorkloads(WorkloadNames::Detail detail) {
  if (!workload_column_) return;
  widths_.Forget(*workload_column_);
  for (auto& [row, text] : workload_texts_) {
    widths_.Measure(*workload_column_, text = Printable(names_.Of(row, detail)));
  }
}

std::string Table::Render(std::string_view line) {
  if (format_ == Format::kJson) return (rendered_++ > 0 ? ",\n" : "\n") + std::string(line);
  if (!IsForReading(format_)) return std::string(line) + '\n';
  if (line.starts_with(kRuleMark)) return "\\hline\n";
  if (line.starts_with(kNoteMark) || line.starts_with(kHeadingMark)) {
    const StyledText said = DecodeCell(line.substr(1));
    if (format_ == Format::kLatex && line[0] == kHeadingMark) return "% " + said.text + '\n';
    if (format_ == Format::kLatex) {
      return fmt::format("\\multicolumn{{{}}}{{l}}{{\\footnotesize {}}} \\\\\n", keys_.size(),
                         LatexCell(said.text));
    }
    return line[0] == kNoteMark ? Styled(said.text, said.style) + '\n' : HeadingLines(said);
  }
  std::vector<StyledText> cells;
  for (const std::string& cell : Split(line, kCellSeparator)) {
    std::string& text = cells.emplace_back(DecodeCell(cell)).text;
    if (text.starts_with(kWorkloadMark)) text = workload_texts_.at(*ParseInteger(text.substr(1)));
  }
  return RenderRow(cells);
}

std::string Table::RenderRow(const std::vector<StyledText>& cells) const {
  if (format_ == Format::kTable) return widths_.Lines(cells);
  const bool is_latex = format_ == Format::kLatex;
  std::vector<std::string> texts;
  for (const auto& [text, style] : cells) {
    std::string& escaped = texts.emplace_back(is_latex ? LatexCell(text) : MarkdownText(text));
    if (style != Style::kBold) continue;
    escaped = is_latex ? fmt::format("\\textbf{{{}}}", escaped) : fmt::format("**{}**", escaped);
  }
  return is_latex ? Join(texts, " & ") + " \\\\\n" : "| " + Join(texts, " | ") + " |\n";
}

std::string Table::Closing() const {
  if (format_ == Format::kJson) return rows_ > 0 ? "\n]\n" : "]\n";
  return format_ == Format::kLatex ? "\\hline\n\\end{tabular}\n" : "";
}

}  // namespace kerneldb::query
