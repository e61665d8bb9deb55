#include "base/csv.h"

#include <csv.h>

#include <algorithm>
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

struct CsvReading {
  static void EndCell(void* text, size_t size, void* reading) {
    static_cast<CsvReading*>(reading)->line.cells.emplace_back(
        Trim({static_cast<const char*>(text), size}));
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

std::optional<double> CsvTable::NumberIn(std::string_view cell) const {
  std::string text(cell);
  if (const size_t comma = text.find(','); comma != text.npos && separator != ',') {
    const bool may_mark_thousands = text.size() - comma == 4 && !text.starts_with("0,");
    if (!may_mark_thousands) text[comma] = '.';
  }
  return ParseNumber(text);
}

CsvTable ParseCsv(std::string_view text, std::string_view name) {
  std::vector<std::string> lines = Split(text, '\n');
  CsvReading reading;
  const std::string_view first = Trim(lines.front());
  const bool names_separator = first.size() == 5 && first.starts_with("sep=");
  reading.table.separator = names_separator ? first.back() : SeparatorOf(lines);
  if (names_separator) lines.front().clear();

  csv_parser parser;
  csv_init(&parser, CSV_STRICT_FINI | CSV_STRICT);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, reading.table.separator);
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
