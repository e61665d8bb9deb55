#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/text.h"
#include "db/bundle/bundle.h"
#include "db/store/records.h"
#include "db/store/results.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

using bundle::BundleForm;
using Write = std::function<void(std::string_view)>;

// To --output, else to standard output once the database has been let go.
void Deliver(const Invocation& invocation, const std::function<void(const Write&)>& produce) {
  if (const auto path = invocation.Text("output"); path && *path != "-") {
    OutputFile file(*path);
    produce([&](std::string_view text) { file.Write(text); });
    file.Commit();
  } else {
    Spool spool;
    produce([&](std::string_view text) { spool.Add(text); });
    while (const std::optional<std::string_view> text = spool.Take()) Print(*text);
  }
}

BundleForm ChosenForm(const Invocation& invocation) {
  const bool is_lines = invocation.format() == Format::kJsonl;
  if (!invocation.Has("plain")) return is_lines ? BundleForm::kLines : BundleForm::kDocument;
  if (is_lines) throw UsageError("KernelIndex's form is one document; leave out --format jsonl");
  return BundleForm::kPlain;
}

void ExportBundle(const Invocation& invocation) {
  const BundleForm form = ChosenForm(invocation);
  const store::Database database = invocation.OpenDatabase();
  std::vector<Digest> runs;
  for (const std::string& name : invocation.operands()) {
    runs.push_back(FindRun(database, name).digest());
  }
  size_t bytes = 0;
  Deliver(invocation, [&](const Write& write) {
    store::Selection selection(database, ReadFilter(invocation), runs);
    if (const int64_t dropped = form == BundleForm::kPlain ? selection.KeepCounted() : 0) {
      Warn(fmt::format("left out {}: the plain form cannot mark a run as retracted or as a trial",
                       Count(dropped, "run")));
    }
    if (selection.size() == 0) Warn("the bundle has no runs");
    const auto count_and_write = [&](std::string_view text) {
      bytes += text.size();
      write(text);
    };
    Progress progress;
    bundle::WriteBundle(database, selection, form, count_and_write,
                        [&](double fraction) { progress.Show(fraction, "exporting"); });
  });
  if (bytes > kMostDocumentBytes && form != BundleForm::kLines) {
    Warn(fmt::format(
        "`import` reads no document over {} MiB, as this one is; --format jsonl has no limit",
        kMostDocumentBytes >> 20));
  }
}

FullRun TheOneRun(const Invocation& invocation) {
  if (invocation.operands().size() != 1) throw UsageError("export needs one RUN, or --bundle");
  for (const Flag& flag : FilterFlags() + Flags{{"plain"}}) {
    if (invocation.Has(flag.name) && flag.name != "source") {
      throw UsageError("--{} goes with --bundle", flag.name);
    }
  }
  const store::Database database = invocation.OpenDatabase();
  return LoadFullRun(database, FindRun(database, invocation.operands().front()).digest());
}

void ExportSource(const Invocation& invocation) {
  if (invocation.Has("output")) throw UsageError("--source names the folder; leave out -o");
  const auto paths =
      bundle::WriteSource(TheOneRun(invocation).implementation, *invocation.Text("source"));
  Table table(invocation.format(), {{"file"}});
  for (const std::filesystem::path& path : paths) table.Add({path.string()});
  table.Print();
}

Exit Export(const Invocation& invocation) {
  // With --bundle, --source is the filter.
  if (invocation.Has("source") && !invocation.Has("bundle")) {
    ExportSource(invocation);
  } else if (invocation.format() == Format::kCsv || invocation.format() == Format::kMarkdown) {
    throw UsageError("a manifest is JSON; `kerneldb list` gives runs in the other formats");
  } else if (invocation.Has("bundle")) {
    ExportBundle(invocation);
  } else {
    const std::string text =
        JsonDocument(RunManifest(TheOneRun(invocation)), invocation.format() == Format::kJsonl);
    Deliver(invocation, [&](const Write& write) { write(text); });
  }
  return Exit::kDone;
}

const Registration kExport({
    .name = "export",
    .purpose = Purpose::kVouch,
    .summary = "Write a run's manifest or its source, or many runs as one bundle",
    .details =
        "  export RUN                          Its manifest: {run, protocol, environment}\n"
        "  export RUN --source DIR             Its kernel's source files\n"
        "  export --bundle [RUN... | filters]  All that `import` needs to take the runs in\n"
        "A bundle also has the runs' hosts, labels, source, samples, signatures, attestations,\n"
        "flags and retractions. With --format jsonl it is JSON Lines, which may be of any size.",
    .example = "kerneldb export --bundle --op level3/49 -o mamba2.json",
    .operands = {"[RUN...]", 0, Operands::kAny},
    .flags = Flags{{.name = "output", .value = "FILE", .help = "Write to FILE", .letter = 'o'},
                   {"bundle", "", "Write a bundle, of all runs unless some are chosen"},
                   {"plain", "", "Keep the bundle to KernelIndex's submission form"}} +
             FilterFlags(),
    .run = Export,
});

}  // namespace
}  // namespace kerneldb::query
