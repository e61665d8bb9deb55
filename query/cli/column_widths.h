// Fits a table's columns to a terminal, without losing what tells its rows apart.
//
// What all rows have in common moves to a heading. If the rest is still too wide, long texts are
// cut, and then the least needed columns are dropped. A name is never cut so that it reads like
// another: it goes on in the next line instead. A table that is piped keeps every column whole, so
// that `grep` finds a whole row.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "query/cli/terminal.h"

namespace kerneldb::query {

// What becomes of a column when its table is wider than the terminal.
enum class Fit {
  kKeep,
  kFigures,  // It is kept too, but a long name above it goes on in the next line.
  kShrink,
  kDrop,
  kName,     // It shrinks, but its texts stay distinct.
  kContext,  // The same; and if it has only one text, that moves to the heading.
};

struct Column {
  std::string name;
  Fit fit = Fit::kKeep;
  bool right_aligned = false;  // Numbers always are.
};

struct StyledText {
  std::string text;  // Printable.
  Style style = Style::kPlain;
};

// Returns how much room a kFigures column needs for its name.
size_t WidthOverFigures(const std::string& name);

class ColumnWidths {
 public:
  explicit ColumnWidths(std::vector<Column> columns);

  const std::vector<Column>& columns() const { return columns_; }
  void AlignRight(size_t column) { columns_[column].right_aligned = true; }

  void NeverCut(size_t column) { measured_[column].wraps = true; }

  // Must be told of each text in the rows before Settle.
  void Measure(size_t column, const std::string& text);
  // Forgets a column's texts, so that others can be measured in their place.
  void Forget(size_t column);

  // Returns the text of a kContext column that has only one.
  std::optional<std::string> Constant(size_t column) const;
  // Returns whether the columns that are not constant fit as they are.
  bool Fits(size_t room) const;
  // Decides the widths, and leaves the constant columns out.
  void Settle(size_t room);

  // Returns a row's line, or its lines if a name goes on.
  std::string Lines(const std::vector<StyledText>& cells) const;

 private:
  struct Measured {
    size_t width = 0;             // 0 if it is left out.
    std::set<std::string> texts;  // Of a kName or kContext column.
    bool wraps = false;
  };

  size_t NaturalWidth(size_t column) const;
  bool WouldConfuse(size_t column) const;

  std::vector<Column> columns_;
  std::vector<Measured> measured_;
  bool is_settled_ = false;
};

}  // namespace kerneldb::query
