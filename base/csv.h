// Reads a table as programs and spreadsheets save one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerneldb {

struct CsvTable {
  struct Line {
    size_t number;                   // Of its last line in the file, from 1.
    std::vector<std::string> cells;  // They have no white space at their ends.
  };

  // Where commas do not part the cells, a comma in a number may be its decimal point. One before
  // exactly three digits could as well mark thousands, so that is no number.
  std::optional<double> NumberIn(std::string_view cell) const;

  char separator = ',';
  std::vector<Line> lines;  // Those with only empty cells are left out.
};

// The separator is whichever of comma, semicolon and tab the text has most lines with, unless a
// first line such as "sep=;" names it. Throws an Error that names the line if a quote is not
// closed.
CsvTable ParseCsv(std::string_view text, std::string_view name);

}  // namespace kerneldb
