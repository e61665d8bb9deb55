// Reads a table as programs and spreadsheets save one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerneldb {

inline constexpr size_t kMostCells = 20'000'000;

struct CsvTable {
  struct Line {
    size_t number;                   // Of its last line in the file, from 1.
    std::vector<std::string> cells;  // They have no white space at their ends.

    // A line may be shorter than the header.
    const std::string& operator[](size_t column) const;
  };

  // A number may have a decimal comma, and marks between its thousands. Some, such as "1,234", can
  // be read in two ways. They follow the table's other numbers, and if those do not decide, one
  // with a point is a fraction and one with a comma is no number.
  std::optional<double> NumberIn(std::string_view cell) const;
  bool HasNumber(const Line& line) const;
  // Sets one of the two flags below, if the cell shows it. ParseCsv does this for every cell.
  void NoteMarksOf(std::string_view cell);

  std::vector<Line> lines;  // Those with only empty cells are left out.
  // Whether some cell can only be read so.
  bool has_decimal_point = false;
  bool has_decimal_comma = false;
};

// The separator is whichever of comma, semicolon and tab the text has most lines with, unless a
// first line such as "sep=;" names it. Throws an Error that names the line if a quote is not
// closed, and one that names the limit if there are more than kMostCells.
CsvTable ParseCsv(std::string_view text, std::string_view name);

}  // namespace kerneldb
