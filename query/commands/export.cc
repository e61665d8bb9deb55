#include <nlohmann/json.hpp>

#include "db/model/error.h"
#include "db/store/reader.h"
#include "db/store/results.h"
#include "query/cli/invocation.h"
#include "query/output/document.h"
#include "query/output/output_file.h"
#include "query/output/terminal.h"

namespace kerneldb::query {
namespace {

Exit Export(const Invocation& invocation) {
  if (invocation.format() == Format::kCsv || invocation.format() == Format::kMarkdown) {
    throw UsageError("a manifest is JSON; `kerneldb list` gives runs in the other formats");
  }
  const store::Database database = invocation.OpenDatabase();
  const Digest run = store::FindRun(database, invocation.operands().front()).digest();
  const std::string manifest =
      JsonDocument(RunManifest(store::LoadFullRun(database, run)), invocation.format());
  if (const auto path = invocation.Text("output")) {
    OutputFile file(*path);
    file.Write(manifest);
    file.Commit();
  } else {
    Print(manifest);
  }
  return Exit::kDone;
}

const Registration kExport({
    .name = "export",
    .purpose = Purpose::kVouch,
    .summary = "Write a run's canonical manifest: {run, protocol, environment}",
    .example = "kerneldb export 0b55b5f4 -o mamba2.json",
    .operands = {"RUN", 1, 1},
    .flags = {{.name = "output", .value = "FILE", .help = "Write to FILE", .letter = 'o'}},
    .run = Export,
});

}  // namespace
}  // namespace kerneldb::query
