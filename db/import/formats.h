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
  bool (*recognises)(Content& content);
  void (*read)(const ImportFile& file);
  // If it is given, it is called after the last file of an import that had any of this format.
  void (*finish)(const Options& options, ImportSink& sink, ImportState& state) = nullptr;
};

// A file is of the first of these that recognises it.
std::span<const InputFormat> InputFormats();

// Returns the options with each choice in lower case. Throws a UsageError for an unknown flag, or a
// value of the wrong form, before any file is read.
Options CheckOptions(const Options& given);

// kernelindex.cc: KernelIndex's exported catalog.
bool IsCatalog(Content& content);
void ImportCatalog(const ImportFile& file);

// manifests.cc: manifests and bundles, in JSON, JSON Lines or YAML.
inline constexpr std::string_view kManifestTelltale = "kernelindex.dev/";
bool IsManifests(Content& content);
void ImportManifests(const ImportFile& file);
void FinishManifests(const Options& options, ImportSink& sink, ImportState& state);

// kernelbench_evaluation.cc: KernelBench's eval_results.json.
bool IsEvaluation(Content& content);
void ImportEvaluation(const ImportFile& file);

// kernelbench_baseline.cc: KernelBench's baseline_time_*.json.
bool IsBaseline(Content& content);
void ImportBaseline(const ImportFile& file);

// nvbench.cc: the output of nvbench's --json.
bool IsNvbench(Content& content);
void ImportNvbench(const ImportFile& file);

// google_benchmark.cc: the output of Google Benchmark's --benchmark_format=json.
bool IsGoogleBenchmark(Content& content);
void ImportGoogleBenchmark(const ImportFile& file);
// Reads a date as any version of Google Benchmark has written it.
std::optional<Time> ParseGoogleDate(std::string text);

}  // namespace kerneldb
