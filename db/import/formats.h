// The formats that can be imported, and the flags that they take.
//
// formats.cc has the one table of each. A new flag is a row of the first, which its reader asks for
// by name. A new format is a row of the second, and a file with its two functions. The help, the
// checks of values, the warning about an unused flag and the list of known formats all follow.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "db/import/importer.h"

namespace kerneldb {

struct InputFormat {
  std::string_view name;
  // The flags that only some formats use. A flag that no format lists applies to all.
  std::vector<std::string_view> flags;
  // Text by which a damaged file in a folder is still known to be of this format.
  std::string_view telltale;
  bool (*recognises)(const ImportFile& file);
  void (*read)(const ImportFile& file);
  // If it is given, it is called after the last file of an import that had any of this format.
  void (*finish)(const Options& options, ImportSink& sink, ImportState& state) = nullptr;
  // A file cannot be read without one of these flags. In a folder, it is then passed over.
  std::vector<std::string_view> needs_one_of;
  // Its files refer to others, and so are read when all other formats' have been.
  bool comes_last = false;
};

// A file is of the first of these that recognises it.
std::span<const InputFormat> InputFormats();

// Returns the options with each choice in lower case. Throws a UsageError for an unknown flag, or a
// value of the wrong form, before any file is read.
Options CheckOptions(const Options& given);

// kernelindex.cc: KernelIndex's exported catalog.
bool IsCatalog(const ImportFile& file);
void ImportCatalog(const ImportFile& file);

// manifests.cc: manifests and bundles, in JSON, JSON Lines or YAML.
inline constexpr std::string_view kManifestTelltale = "kernelindex.dev/";
bool IsManifests(const ImportFile& file);
void ImportManifests(const ImportFile& file);
void FinishManifests(const Options& options, ImportSink& sink, ImportState& state);

// kernelbench_evaluation.cc and kernelbench_campaign.cc: KernelBench's eval_results.json.
bool IsEvaluation(const ImportFile& file);
void ImportEvaluation(const ImportFile& file);
void AdviseOnHosts(const Options& options, ImportSink& sink, ImportState& state);

// kernelbench_baseline.cc: KernelBench's baseline_time_*.json.
bool IsBaseline(const ImportFile& file);
void ImportBaseline(const ImportFile& file);

// nvbench.cc: the output of nvbench's --json.
bool IsNvbench(const ImportFile& file);
void ImportNvbench(const ImportFile& file);

// google_benchmark.cc: the output of Google Benchmark's --benchmark_format=json.
bool IsGoogleBenchmark(const ImportFile& file);
void ImportGoogleBenchmark(const ImportFile& file);
// A counter is written as one more member of its row, even if the row has one of that name.
bool MayBeGoogleRow(const Json& object);
// Reads a date as any version of Google Benchmark has written it.
std::optional<Time> ParseGoogleDate(std::string text);

// traces.cc: the traces of FlashInfer-Bench and SOL-ExecBench, and the definitions and solutions
// that they name.
bool IsTraces(const ImportFile& file);
void ImportTraces(const ImportFile& file);
bool IsDefinitionOrSolution(const ImportFile& file);
void KeepDefinitionOrSolution(const ImportFile& file);
void WarnOfUntraced(const Options& options, ImportSink& sink, ImportState& state);

// liger.cc: Liger-Kernel's all_benchmark_data.csv.
bool IsLiger(const ImportFile& file);
void ImportLiger(const ImportFile& file);

// gpu_mode.cc: the log of GPU MODE's evaluator, and the report that its client prints.
bool IsGpuMode(const ImportFile& file);
void ImportGpuMode(const ImportFile& file);

// nsight_compute.cc: the output of ncu --csv.
bool IsNsightCompute(const ImportFile& file);
void ImportNsightCompute(const ImportFile& file);

// table.cc: any other CSV, if flags say what it holds.
bool IsTable(const ImportFile& file);
void ImportTable(const ImportFile& file);

}  // namespace kerneldb
