#include "db/store/verify.h"

#include <fmt/core.h>

#include "base/text.h"
#include "query/cli/command.h"
#include "query/cli/table.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {
namespace {

store::Checked ListDisagreements(const store::Database& database, Table& table) {
  Progress progress;
  return store::Verify(
      database,
      [&](const store::Disagreement& found) { table.Add({found.table, found.row, found.problem}); },
      [&](double fraction) { progress.Show(fraction, "verifying"); });
}

Exit VerifyDatabase(const Invocation& invocation) {
  const bool is_table = invocation.format() == Format::kTable;
  Table table(invocation.format(), {{"table"}, {"row"}, {"problem", Fit::kShrink}});
  const store::Checked checked = ListDisagreements(invocation.OpenDatabase(), table);
  const int64_t found = table.rows();
  if (!is_table || found > 0) table.Print();

  const std::string summary = fmt::format(
      "Checked {}, {}, {} and the ranks in {}: {}.", Count(checked.runs, "run"),
      Count(checked.records, "other record"), Count(checked.signatures, "signature"),
      Count(checked.groups, "group"), found > 0 ? Count(found, "disagreement") : "all agree");
  is_table ? Print(summary + '\n') : Note(summary);
  return found > 0 ? Exit::kFailed : Exit::kDone;
}

const Registration kVerify({
    .name = "verify",
    .purpose = Purpose::kVouch,
    .summary = "Recompute every digest, rank and signature, and name what disagrees",
    .details = "The exit status is 3 if anything does. Nothing is changed.",
    .example = "kerneldb verify --db theirs.sqlite",
    .run = VerifyDatabase,
});

}  // namespace
}  // namespace kerneldb::query
