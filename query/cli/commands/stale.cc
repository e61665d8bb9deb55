#include "db/store/results.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/result_table.h"

namespace kerneldb::query {
namespace {

Exit ListStale(const Invocation& invocation) {
  const Filter filter = ReadFilter(invocation);
  ResultTable runs(invocation.format(), shown::Listing());
  store::ForEachResult(invocation.OpenDatabase(), store::Listing::kStale, filter,
                       [&](const store::Result& result) { runs.Add(result); });
  runs.Print("Nothing is stale.");
  return Exit::kDone;
}

const Registration kStale({
    .name = "stale",
    .purpose = Purpose::kAsk,
    .summary = "List the ranked runs that were not re-observed recently, oldest first",
    .details = "A run is stale once its entrant's newest observation in its comparison group is\n"
               "older than `kerneldb config stale-days`. Superseded runs are left out.",
    .example = "kerneldb stale --as-of 2027-01-01",
    .flags = FilterFlags(),
    .run = ListStale,
});

}  // namespace
}  // namespace kerneldb::query
