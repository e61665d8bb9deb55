// Prints runs, one to a row.
//
// A command chooses only the few columns that people see in the table format. CSV and JSON always
// have every column of the `results` view, so a script reads the same fields from every command.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/containers.h"
#include "db/store/results.h"
#include "query/answers/wording.h"
#include "query/cli/table.h"

namespace kerneldb::query {

struct ShownColumn {
  Column column;
  std::function<Cell(const store::Result&)> cell;
};

// The columns that several commands show.
namespace shown {
ShownColumn RunId(Fit fit = Fit::kKeep);
ShownColumn Operation();
ShownColumn Workload();
ShownColumn Implementation(Fit fit = Fit::kContext);
ShownColumn Hardware();  // On a terminal, the whole machine.
ShownColumn Machine();
ShownColumn Protocol();
ShownColumn Time();  // Or other value; for a failure, its status.
ShownColumn Uncertainty();
ShownColumn Rank();
ShownColumn Observed();
// Whether it is retracted, a trial, superseded or stale.
ShownColumn Remark(Fit fit = Fit::kShrink);

std::vector<ShownColumn> Listing();  // For runs of any workloads and machines.
}  // namespace shown

// On a terminal, each operation, machine and protocol gets a table of its own, whose heading can
// then name them. `items` each have a `run`, and are in ReadingOrder. There is always at least one
// part.
template <class Item>
std::vector<std::span<const Item>> PartsForTables(Format format, std::span<const Item> items) {
  if (format != Format::kTable || !TerminalWidth() || items.empty()) return {items};
  const auto heading = [](const Item& item) {
    return std::tuple(OperationOf(item.run), MachineOf(item.run), item.run.protocol);
  };
  return Stretches(items, [&](const Item& a, const Item& b) { return heading(a) == heading(b); });
}

class ResultTable {
 public:
  // `extra` and `last` name the command's own columns, which the other formats have beside those of
  // the view. A new one goes at the end of `last`, so that no released column moves.
  ResultTable(Format format, std::vector<ShownColumn> shown,
              const std::vector<std::string>& extra = {},
              const std::vector<std::string>& last = {});

  void Add(const store::Result& result, const Row& extra = {}, const Row& last = {});
  // In the table format, adds a note on each tie of a group that a sitting could settle. `database`
  // is the value of --db, if the command needs one.
  void AddUnsettledTies(std::span<const store::Result> group,
                        const std::optional<std::string>& database);
  Table& table() { return table_; }
  Format format() const { return format_; }
  // In the table format, `if_empty` is noted in place of a table without rows.
  void Print(std::string_view if_empty);

 private:
  Format format_;
  std::vector<ShownColumn> shown_;
  Table table_;
};

}  // namespace kerneldb::query
