#include "base/csv.h"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb {
namespace {

// Decimal commas may be on every line, so in a tie the comma loses. A lone column has a semicolon.
char SeparatorOf(const std::vector<std::string>& lines) {
  return std::ranges::max({';', '\t', ','}, {}, [&](char separator) {
    return std::ranges::count_if(
        lines, [&](const std::string& line) { return line.find(separator) != std::string::npos; });
  });
}

// Thousands may be parted by the other of point and comma, by an apostrophe or by any space.
std::optional<double> NumberWithMark(std::string_view cell, char decimal_mark) {
  const std::string_view marks[] = {decimal_mark == '.' ? "," : ".", "'", " ", "\u00A0", "\u202F"};
  const auto count_digits = [&] {
    return std::min(cell.find_first_not_of("0123456789"), cell.size());
  };
  std::string plain(cell.starts_with('-') ? "-" : "");
  cell.remove_prefix(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
  const bool may_be_grouped = count_digits() >= 1 && count_digits() <= 3 && cell[0] != '0';
  for (size_t digits = count_digits(); may_be_grouped; digits = 3) {
    plain += cell.substr(0, digits);
    cell.remove_prefix(digits);
    const auto* mark =
        std::ranges::find_if(marks, [&](auto each) { return cell.starts_with(each); });
    if (mark == std::end(marks)) break;
    cell.remove_prefix(mark->size());
    if (count_digits() != 3) return std::nullopt;
  }
  if (cell.find(marks[0]) != cell.npos) return std::nullopt;
  plain += cell;
  std::ranges::replace(plain, decimal_mark, '.');
  return ParseNumber(plain);
}

struct CsvReading {
  static void EndCell(void* text, size_t size, void* reading) {
    auto& [table, line] = *static_cast<CsvReading*>(reading);
    table.NoteMarksOf(line.cells.emplace_back(Trim({static_cast<const char*>(text), size})));
  }
  static void EndLine(int /*terminator*/, void* reading) {
    auto& [table, line] = *static_cast<CsvReading*>(reading);
    if (!std::ranges::all_of(line.cells, &std::string::empty)) table.lines.push_back(line);
    line.cells.clear();
  }

  CsvTable table;
  CsvTable::Line line = {0};
};

}  // namespace

const std::string& CsvTable::Line::operator[](size_t column) const {
  static const std::string kEmpty;
  return column < cells.size() ? cells[column] : kEmpty;
}

std::optional<double> CsvTable::NumberIn(std::string_view cell) const {
  const std::optional<double> with_point = NumberWithMark(cell, '.');
  const std::optional<double> with_comma = NumberWithMark(cell, ',');
  if (!with_point) return with_comma;
  if (!with_comma || cell.find_first_of(".,") == cell.npos) return with_point;
  if (has_decimal_point != has_decimal_comma) return has_decimal_point ? with_point : with_comma;
  return has_decimal_comma || cell.find(',') != cell.npos ? std::nullopt : with_point;
}

bool CsvTable::HasNumber(const Line& line) const {
  return std::ranges::any_of(line.cells, [&](auto& cell) { return NumberIn(cell).has_value(); });
}

void CsvTable::NoteMarksOf(std::string_view cell) {
  const bool takes_point = NumberWithMark(cell, '.').has_value();
  const bool takes_comma = NumberWithMark(cell, ',').has_value();
  has_decimal_point |= takes_point && !takes_comma;
  has_decimal_comma |= takes_comma && !takes_point;
}

CsvTable ParseCsv(std::string_view text, std::string_view name) {
  const auto may_end_cell = [](char c) { return c == ',' || c == ';' || c == '\t' || c == '\n'; };
  if (static_cast<size_t>(std::ranges::count_if(text, may_end_cell)) > kMostCells) {
    throw Error("{}: more than the limit of {}; split the file", name, Count(kMostCells, "cell"));
  }
  std::vector<std::string> lines = Split(text, '\n');
  const std::string_view first = Trim(lines.front());
  const bool names_separator = first.size() == 5 && first.starts_with("sep=");
  const char separator = names_separator ? first.back() : SeparatorOf(lines);
  if (names_separator) lines.front().clear();

  CsvReading reading;
  csv_parser parser;
  csv_init(&parser, CSV_STRICT_FINI | CSV_STRICT);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  const auto fault = [&] {
    return Error("{}, line {}: a quote is out of place, or is not closed", name,
                 reading.line.number);
  };
  for (std::string& line : lines) {
    ++reading.line.number;
    line += '\n';
    if (csv_parse(&parser, line.data(), line.size(), CsvReading::EndCell, CsvReading::EndLine,
                  &reading) != line.size()) {
      throw fault();
    }
  }
  if (csv_fini(&parser, CsvReading::EndCell, CsvReading::EndLine, &reading) != 0) throw fault();
  return std::move(reading.table);
}

}  // namespace kerneldb
