// Prints rows in whichever format --format names.
//
// A cell may hold any stored text. The table escapes it for its format, so that it stays text in a
// terminal, a spreadsheet or a Markdown page. Nothing is printed until all the rows are in, so a
// reader that stalls, such as `less`, never keeps a query open and a writer waiting.
#pragma once

#include <concepts>
#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/containers.h"
#include "base/json.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {

enum class Format { kTable, kCsv, kJson, kJsonl, kMarkdown };

// Keeps lines in memory up to a few megabytes, and in a temporary file beyond that.
class Spool {
 public:
  void Add(std::string_view line);
  void Replay(const std::function<void(std::string_view)>& take);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void Spill();

  std::string memory_;  // Each line after its length.
  std::unique_ptr<std::FILE, Close> file_;
};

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

  Value value;
  Style style = Style::kPlain;
  bool is_json = false;
};
using Row = std::vector<Cell>;

// What becomes of a column when its table is wider than the terminal.
enum class Fit { kKeep, kShrink, kDrop };

struct Column {
  std::string name;
  Fit fit = Fit::kKeep;
  bool right_aligned = false;  // Numbers always are.
};

class Table {
 public:
  Table(Format format, std::vector<Column> columns);

  void Add(const Row& row);
  // These add a line between rows, which only the table format shows. A heading is cut to the
  // terminal's width. A note never is, since it may hold a command.
  void AddHeading(const std::string& text, Style style = Style::kBold);
  void AddNote(const std::string& text, Style style = Style::kPlain);

  size_t rows() const { return rows_; }
  void Print();
  // Returns what Print would write in the JSON Lines format, which must be the table's.
  std::vector<std::string> Lines();

 private:
  std::string Encode(const Row& row);
  void PrintAligned();

  Format format_;
  std::vector<Column> columns_;
  std::vector<size_t> widths_;
  Spool spool_;
  size_t rows_ = 0;
};

}  // namespace kerneldb::query
