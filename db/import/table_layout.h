// Finds a table's header among titles and notes, and what each of its columns holds.
//
// In the wide form, as Triton's perf_report saves it, the first columns are sizes and each other is
// an entrant. In the long form a row is one result, and flags name its columns.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/csv.h"
#include "db/import/figures.h"

namespace kerneldb {

struct TableLayout {
  // The columns of one result in each row.
  struct Result {
    size_t column;
    std::optional<Unit> unit;            // Without one, each row must give it.
    std::optional<std::string> entrant;  // Without one, it is the row's, or else the file's.
    std::vector<std::pair<std::string, size_t>> details;  // Further figures, by their names.
  };

  const CsvTable::Line* header = nullptr;
  std::span<const CsvTable::Line> rows;
  std::vector<size_t> axes;
  std::optional<size_t> entrant;
  std::vector<Result> results;
  std::optional<size_t> unit, hardware, date;  // Where each row has its own.
  std::vector<size_t> verdicts;                // Columns that say whether a row's results count.
  std::vector<size_t> errors;  // Columns of messages of failure, or of an output's errors.
  std::vector<size_t> notes;   // Columns of text, which become labels.

  // The column of a saved index has no title.
  std::string Title(size_t column) const {
    return (*header)[column].empty() ? "x" : (*header)[column];
  }
};

// It says what it assumes. Throws an Error, or a UsageError that names the flag that is lacking.
TableLayout FindLayout(const CsvTable& table, const ImportFile& file);

}  // namespace kerneldb
