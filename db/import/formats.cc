#include "db/import/formats.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "db/import/cases.h"

namespace kerneldb {
namespace {

struct ImportFlag {
  enum Form { kAny, kName, kDate, kCount, kPairs, kChoice, kCommit };

  Flag flag;
  Form form = kAny;
  std::vector<std::string> choices;
};

const std::vector<ImportFlag>& FlagTable() {
  using enum ImportFlag::Form;
  static const std::vector<ImportFlag> kFlags = {
      {{"host", "NAME", "The machine that measured (else the file's, or the folder's name)"},
       kName},
      {{"observed-at", "DATE", "When it did (else the file's git commit or modification time)"},
       kDate},
      {{"mode", "MODE", "torch or torch-compile-SUFFIX; for GPU MODE's log, benchmark or ranked"},
       kName},
      {{"dtype", "DTYPE", "The precision that was timed (fp32)"},
       kChoice,
       {"fp32", "fp16", "bf16", "fp64"}},
      {{"sizes", "pinned|unknown", "Whether the times are of KernelBench's pinned sizes"},
       kChoice,
       {"pinned", "unknown"}},
      {{"hardware", "NAME", "The hardware, if the file names none"}, kName},
      {{"problems", "DIR", "Your own KernelBench problem modules"}},
      {{"level", "N",
        "The KernelBench level that an eval_results.json is of, if nothing beside it says"},
       kCount},
      {{"campaign", "NAME", "The runs' campaign (for evaluations, else the folder's name)"}, kName},
      {{"impl", "NAME", "The entrant (else the executable's name, else the file's)"}, kName},
      {{"project", "NAME", "The entrant's project"}, kName},
      {{"op", "NAME", "The operation, if the file does not name it, or names it too vaguely"},
       kName},
      {{"unit", "UNIT", "What a table's figures are in: ms, us, GB/s, TFLOPS, MB and so on"},
       kName},
      {{"axes", "COLUMN[,COLUMN...]", "A table's columns of sizes (the first)", true}},
      {{"value", "COLUMN", "The column of figures, in a table with one result a row"}},
      {{"entrant", "COLUMN", "The column that names each such row's entrant"}},
      {{"revision", "COMMIT", "The traces are FlashInfer's public dataset, at this revision"},
       kCommit},
      {{"attach", "RUN", "Keep Nsight Compute's output as this run's profile"}},
      {{"label", "NAME=VALUE", "Label the runs", true}, kPairs},
      {{"trial", "", "Store the runs, but never let them stand"}},
      {{"accept-retractions", "", "Take a bundle's retractions, whoever made them"}},
      {{"dry-run", "", "Say what would be added, and change nothing"}},
  };
  return kFlags;
}

}  // namespace

// Those that are read by lines come first, so that a file of any size is never parsed whole.
std::span<const InputFormat> InputFormats() {
  static const InputFormat kFormats[] = {
      {"KernelIndex catalog", {}, kManifestTelltale, IsCatalog, ImportCatalog},
      {.name = "FlashInfer-Bench and SOL-ExecBench traces",
       .flags = {"host", "observed-at", "project", "revision"},
       .recognises = IsTraces,
       .read = ImportTraces,
       .comes_last = true},
      {.name = "Nsight Compute CSV",
       .flags = {"host", "observed-at", "hardware", "dtype", "impl", "project", "op", "attach"},
       .recognises = IsNsightCompute,
       .read = ImportNsightCompute,
       .needs_one_of = {"op", "attach"}},
      {"Liger CSV", {"host", "observed-at", "project"}, "", IsLiger, ImportLiger},
      {.name = "GPU MODE logs",
       .flags = {"host", "observed-at", "hardware", "dtype", "impl", "project", "op", "mode"},
       .recognises = IsGpuMode,
       .read = ImportGpuMode,
       .needs_one_of = {"op"}},
      {"manifests and bundles",
       {"host", "project"},
       kManifestTelltale,
       IsManifests,
       ImportManifests,
       FinishManifests},
      {"KernelBench evaluations",
       {"host", "observed-at", "dtype", "sizes", "hardware", "problems", "level", "project"},
       "\"sample_id\"",
       IsEvaluation,
       ImportEvaluation,
       AdviseOnHosts},
      {"KernelBench baseline timings",
       {"host", "observed-at", "mode", "dtype", "sizes", "hardware", "problems"},
       "\"num_trials\"",
       IsBaseline,
       ImportBaseline},
      {"nvbench JSON",
       {"host", "observed-at", "hardware", "impl", "project", "op"},
       "\"sm_version\"",
       IsNvbench,
       ImportNvbench,
       WarnOfSharedNames},
      {"Google Benchmark JSON",
       {"host", "observed-at", "hardware", "impl", "project", "op"},
       "\"mhz_per_cpu\"",
       IsGoogleBenchmark,
       ImportGoogleBenchmark,
       WarnOfSharedNames},
      {"definitions and solutions of traces",
       {},
       "",
       IsDefinitionOrSolution,
       KeepDefinitionOrSolution,
       WarnOfUntraced},
      {"tables in CSV",
       {"host", "observed-at", "hardware", "dtype", "impl", "project", "op", "unit", "axes",
        "value", "entrant"},
       "",
       IsTable,
       ImportTable},
  };
  return kFormats;
}

std::vector<std::string> ImportFormatNames() {
  std::vector<std::string> names;
  for (const InputFormat& format : InputFormats()) names.emplace_back(format.name);
  return names;
}

Flags ImportFlags() {
  Flags flags;
  for (const ImportFlag& row : FlagTable()) flags.push_back(row.flag);
  return flags;
}

Options CheckOptions(const Options& given) {
  Options checked;
  for (const std::string& name : given.Given()) {
    const auto row =
        std::ranges::find(FlagTable(), name, [](const ImportFlag& each) { return each.flag.name; });
    if (row == FlagTable().end()) throw UsageError("no flag --{}", name);
    if (row->form == ImportFlag::kName) given.Name(name);
    if (row->form == ImportFlag::kDate) given.Date(name);
    if (row->form == ImportFlag::kCount) given.Integer(name, 0);
    if (row->form == ImportFlag::kPairs) given.Pairs(name);
    if (row->form == ImportFlag::kChoice) given.Choice(name, row->choices);
    for (const std::string& value : given.Values(name)) {
      const bool is_commit = row->form == ImportFlag::kCommit;
      if (is_commit && (value.size() != 40 || !std::ranges::all_of(value, [](unsigned char c) {
                          return std::isxdigit(c) != 0;
                        }))) {
        throw UsageError("--{} takes a whole commit, of 40 hex digits; not '{}'", name, value);
      }
      checked.Add(name, is_commit || row->form == ImportFlag::kChoice ? Lower(value) : value);
    }
  }
  return checked;
}

}  // namespace kerneldb
