// Importing and merging, used as a library.
#include "db/import/import.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "db/import/formats.h"
#include "db/store/results.h"

namespace kerneldb {
namespace {

TEST(Importing, ReturnsAnAccountAndMergesOn) {
  const TemporaryFolder folder;
  const Path file = folder.path() / "bench.json", first = folder.path() / "first.sqlite";
  ReplaceFile(file, R"({"benchmarks": [{"name": "BM_A/8", "real_time": 5},
                                       {"name": "BM_B", "real_time": 0, "skipped": true}]})");
  ImportRequest request{{file}, first, Options().Add("label", "pr=7").Add("dtype", "FP16")};
  const ImportSummary summary = ImportFiles(request);
  ASSERT_EQ(summary.files.size(), 1);
  EXPECT_EQ(summary.files[0].added, 1);
  EXPECT_EQ(summary.files[0].skipped, 1);
  EXPECT_EQ(summary.warnings,
            std::vector<std::string>{
                "--dtype is not used, since it does not apply to Google Benchmark JSON"});
  EXPECT_EQ(ImportFiles(request).files[0].present, 1);

  const Path second = folder.path() / "second.sqlite";
  EXPECT_EQ(MergeDatabases({{first}, second}).files.at(0).added, 1);
  const store::Database merged(second, store::Access::kRead);
  EXPECT_EQ(SelectResults(merged, store::Listing::kAll, {.labels = {{"pr", "7"}}}).size(), 1);

  request.options.Add("hots", "node7");
  EXPECT_THROW(ImportFiles(request), UsageError);
}

TEST(Importing, EveryFlagThatAFormatListsExists) {
  const Flags flags = ImportFlags();
  for (const InputFormat& format : InputFormats()) {
    for (const std::string_view flag : format.flags) {
      EXPECT_EQ(std::ranges::count(flags, flag, &Flag::name), 1) << format.name << ": " << flag;
    }
  }
}

}  // namespace
}  // namespace kerneldb
