#include "db/store/results.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"

namespace kerneldb::query {
namespace {

Exit List(const Invocation& invocation) {
  const Filter filter = ReadFilter(invocation);
  ResultTable runs(invocation.format(), shown::Listing());
  store::ForEachResult(invocation.OpenDatabase(), store::Listing::kAll, filter,
                       [&](const store::Result& result) { runs.Add(result); });
  runs.Print("No runs.");
  return Exit::kDone;
}

const Registration kList({
    .name = "list",
    .purpose = Purpose::kAsk,
    .summary = "List runs, newest first",
    .example = "kerneldb list --op mamba2 --hardware h100 --limit 10",
    .flags = FilterFlags(),
    .run = List,
});

}  // namespace
}  // namespace kerneldb::query
