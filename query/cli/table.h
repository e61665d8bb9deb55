// Prints rows in whichever format --format names.
//
// A cell may hold any stored text. The table escapes it for its format, so that it stays text in a
// terminal, a spreadsheet, a Markdown page or a paper. Rows wait in a spool, so a reader that
// stalls, such as `less`, never keeps a query open and a writer waiting.
#pragma once

#include <concepts>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/containers.h"
#include "base/json.h"
#include "query/answers/workload_names.h"
#include "query/cli/column_widths.h"
#include "query/cli/spool.h"

namespace kerneldb::query {

enum class Format { kTable, kCsv, kJson, kJsonl, kMarkdown, kLatex };

inline bool IsForReading(Format format) {
  return format == Format::kTable || format == Format::kMarkdown || format == Format::kLatex;
}

struct Cell {
  Cell() = default;
  // NOLINTBEGIN(google-explicit-constructor): a row is written as a list of plain values.
  Cell(Value held) : value(std::move(held)) {}
  Cell(std::string text, Style shown = Style::kPlain) : value(std::move(text)), style(shown) {}
  Cell(const char* text) : value(text) {}
  Cell(double number) : value(number) {}
  Cell(std::integral auto number) : value(static_cast<int64_t>(number)) {}
  template <class T>
  Cell(const std::optional<T>& maybe) : Cell(maybe ? Cell(*maybe) : Cell()) {}
  // NOLINTEND(google-explicit-constructor)

  // A list or an object stays one in the JSON formats, and is JSON text in the others.
  static Cell Of(const Json& json);
  // The table words it once it has seen all the others. The run must last until it is added.
  static Cell WorkloadOf(const store::Result& run);

  Value value;
  Style style = Style::kPlain;
  bool is_json = false;
  const store::Result* workload_of = nullptr;
};
using Row = std::vector<Cell>;

// Prints any text on lines of its own, which are no wider than the terminal.
void PrintHeading(const std::string& text, Style style);

class Table {
 public:
  Table(Format format, std::vector<Column> columns);

  void Add(const Row& row);
  // These add a line between rows, which the table format shows. LaTeX typesets a note, and has a
  // heading as a comment. A heading is wrapped to the terminal's width. A note never is, since it
  // may hold a command.
  void AddHeading(const std::string& text, Style style = Style::kBold);
  void AddNote(const std::string& text, Style style = Style::kPlain);
  // Sets the rows that follow apart, in LaTeX.
  void AddRule();

  size_t rows() const { return rows_; }
  size_t bytes() const { return spool_.bytes_added(); }

  // Prints what the reader takes without waiting. Later rows no longer widen a column.
  void Offer();
  // Prints all the rest.
  void Print();
  // Returns what Print would write in the JSON Lines format, which must be the table's.
  std::vector<std::string> Lines();

 private:
  std::string EncodeForPrograms(const Row& row) const;
  std::string EncodeForReading(const Row& row);
  void AddLine(char mark, const std::string& text, Style style);

  std::string Opening();
  std::string FitToTerminal();
  void WordWorkloads(WorkloadNames::Detail detail);
  std::string Render(std::string_view line);
  std::string RenderRow(const std::vector<StyledText>& cells) const;
  std::string Closing() const;

  Format format_;
  ColumnWidths widths_;
  std::vector<std::string> keys_;  // The columns' names in JSON.
  Spool spool_;
  size_t rows_ = 0;

  WorkloadNames names_;
  std::optional<size_t> workload_column_;
  std::map<int64_t, std::string> workload_texts_;

  bool is_open_ = false;
  size_t rendered_ = 0;
  std::string unwritten_;
};

}  // namespace kerneldb::query
