#include "query/cli/importing.h"

namespace kerneldb::query {
namespace {

Flags MergeFlags() {
  return {{"accept-retractions", "", "Take their retractions, whoever made them"},
          {"dry-run", "", "Say what would be added, and change nothing"}};
}

Exit Merge(const Invocation& invocation) {
  return TakeIn(invocation, MergeFlags(), MergeDatabases);
}

const Registration kMerge({
    .name = "merge",
    .purpose = Purpose::kRecord,
    .summary = "Take in other kerneldb files: all of them, or nothing",
    .details = "Every digest and signature is computed afresh. Their keys and settings are never\n"
               "taken, and their retractions only if a key that this database trusts signed them.",
    .example = "kerneldb merge shards/*.sqlite --db sweep.sqlite",
    .operands = {"DB...", 1, Operands::kAny},
    .flags = MergeFlags(),
    .run = Merge,
});

}  // namespace
}  // namespace kerneldb::query
