#include "db/model/error.h"
#include "db/model/text.h"
#include "db/store/contents.h"
#include "query/cli/invocation.h"
#include "query/recording/intake.h"

namespace kerneldb::query {
namespace {

void TakeInFile(const Invocation& invocation, size_t index, Intake& intake) {
  const std::string& path = invocation.operands()[index];
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    throw Error("{}: no such file; merge takes kerneldb's database files", path);
  }
  intake.BeginFile(path);
  if (std::filesystem::equivalent(path, invocation.DatabasePath(), ignored)) {
    return intake.Warn("passed over, since it is the database that is merged into");
  }
  const store::Database source(path, store::Access::kRead, store::Upgrade::kInTemporaryCopy);
  int64_t postdated = 0;
  store::ForEachBatch(source, [&](Batch batch, double fraction) {
    for (const Run& run : batch.runs) postdated += IsInFuture(run.spec.observed_at) ? 1 : 0;
    batch.doubt_retractions = !invocation.Has("accept-retractions");
    intake.Add(std::move(batch));
    intake.Advance(
        (static_cast<double>(index) + fraction) / static_cast<double>(invocation.operands().size()),
        path);
  });
  if (postdated == 0) return;
  intake.Warn(Count(postdated, "run is", "runs are") +
              " dated in the future, and will displace later ones; check that machine's clock");
}

Exit Merge(const Invocation& invocation) {
  Intake intake(invocation, store::kMergeCommand);
  for (size_t i = 0; i < invocation.operands().size(); ++i) TakeInFile(invocation, i, intake);
  intake.Finish();
  return Exit::kDone;
}

const Registration kMerge({
    .name = "merge",
    .purpose = Purpose::kRecord,
    .summary = "Take in other kerneldb files: all of them, or nothing",
    .details = "Every digest and signature is computed afresh. Their keys and settings are never\n"
               "taken, and their retractions only if a key that this database trusts signed them.",
    .example = "kerneldb merge shards/*.sqlite --db sweep.sqlite",
    .operands = {"DB...", 1, Operands::kAny},
    .flags = {{"accept-retractions", "", "Take their retractions, whoever made them"},
              {"dry-run", "", "Say what would be added, and change nothing"}},
    .run = Merge,
});

}  // namespace
}  // namespace kerneldb::query
