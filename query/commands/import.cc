#include "db/import/import_paths.h"
#include "query/cli/invocation.h"
#include "query/recording/intake.h"

namespace kerneldb::query {
namespace {

ImportOptions ReadImportOptions(const Invocation& invocation) {
  return {.host = invocation.Name("host"),
          .observed_at = invocation.Date("observed-at"),
          .mode = invocation.Name("mode"),
          .dtype = invocation.Choice("dtype", {"fp32", "fp16", "bf16", "fp64"}),
          .sizes = invocation.Choice("sizes", {"pinned", "unknown"}),
          .hardware = invocation.Name("hardware"),
          .problems = invocation.Text("problems"),
          .level = invocation.Integer("level", 0),
          .campaign = invocation.Name("campaign"),
          .entrant = invocation.Name("impl"),
          .project = invocation.Name("project"),
          .labels = invocation.Pairs("label"),
          .trial = invocation.Has("trial"),
          .accept_retractions = invocation.Has("accept-retractions"),
          .database = invocation.DatabasePath()};
}

Exit Import(const Invocation& invocation) {
  const std::vector<std::filesystem::path> paths(invocation.operands().begin(),
                                                 invocation.operands().end());
  Intake intake(invocation, "import");
  ImportPaths(paths, ReadImportOptions(invocation), intake);
  intake.Finish();
  return Exit::kDone;
}

const Registration kImport({
    .name = "import",
    .purpose = Purpose::kRecord,
    .summary = "Take in result files or folders: all of them, or nothing",
    .details =
        "The format is recognised from the content: KernelBench's baselines and evaluations,\n"
        "KernelIndex's catalog, Google Benchmark's and nvbench's JSON, and manifests and\n"
        "bundles in JSON or YAML. - is standard input.",
    .example = "kerneldb import results/timing/my_h100 --observed-at 2026-03-05",
    .operands = {"PATH...", 1, Operands::kAny},
    .flags =
        {
            {"host", "NAME", "The machine that measured (else the file's, or the folder's name)"},
            {"observed-at", "DATE",
             "When it did (else the file's git commit or modification time)"},
            {"mode", "MODE", "torch, torch-compile-inductor or torch-compile-SUFFIX"},
            {"dtype", "DTYPE", "The precision that was timed (fp32)"},
            {"sizes", "pinned|unknown", "Whether the times are of KernelBench's pinned sizes"},
            {"hardware", "NAME", "The hardware, if the file names none"},
            {"problems", "DIR", "Your own KernelBench problem modules"},
            {"level", "N", "The KernelBench level that an eval_results.json is of"},
            {"campaign", "NAME", "The runs' campaign (for evaluations, else the folder's name)"},
            {"impl", "NAME", "The entrant (else the executable's name, else the file's)"},
            {"project", "NAME", "The entrant's project"},
            {"label", "NAME=VALUE", "Label the runs", true},
            {"trial", "", "Store the runs, but never let them stand"},
            {"accept-retractions", "", "Take a bundle's retractions, whoever made them"},
            {"dry-run", "", "Say what would be added, and change nothing"},
        },
    .run = Import,
});

}  // namespace
}  // namespace kerneldb::query
