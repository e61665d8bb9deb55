#include "base/text.h"
#include "query/cli/importing.h"

namespace kerneldb::query {
namespace {

std::string ImportDetails() {
  return "- is standard input. A file may be compressed with gzip or zstd. Its format is "
         "recognised\n"
         "from its content, and is one of these:\n  " +
         Join(ImportFormatNames(), "\n  ");
}

Exit Import(const Invocation& invocation) { return TakeIn(invocation, ImportFlags(), ImportFiles); }

const Registration kImport({
    .name = "import",
    .purpose = Purpose::kRecord,
    .summary = "Take in result files or folders: all of them, or nothing",
    .details = ImportDetails(),
    .example = "kerneldb import results/timing/my_h100 --observed-at 2026-03-05",
    .operands = {"PATH...", 1, Operands::kAny},
    .flags = ImportFlags(),
    .run = Import,
});

}  // namespace
}  // namespace kerneldb::query
