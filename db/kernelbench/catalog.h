// The facts of KernelBench's pinned commit, compiled in from catalog.tsv.
//
// Its result files name a problem and say nothing of its sizes. With these facts they can be
// imported where there is no checkout, and still get the digests that the modules would give.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"
#include "db/kernelbench/problem.h"
#include "db/model/batch.h"

namespace kerneldb::kernelbench {

struct PinnedProblem {
  ProblemFile problem;
  std::optional<double> published_ms;  // Its mean in the H100_Modal eager file.
};

struct PublishedFile {
  Digest digest;  // Of the file's canonical JSON.
  std::string host;
  std::string mode;
  Time observed_at;
};

std::span<const PinnedProblem> PinnedProblems();

// Each returns null if there is none.
const PinnedProblem* FindPinned(std::string_view level, std::string_view file);
const PinnedProblem* FindPinned(std::string_view number);  // "level1/48"
const PinnedProblem* FindPinned(const Digest& module);
// Also knows a module that was saved with other line ends, or in another encoding.
const PinnedProblem* FindPinnedModule(std::string_view bytes);
const PublishedFile* FindPublished(const Digest& canonical_json);

Source BaselineSource();

// Returns the source and the host that a run's external id shows, if it is a baseline's run.
std::optional<Provenance> BaselineProvenance(const RunSpec& spec);

// Adds to `records` those of the catalog's that it, or `runs`, refer to and lack. KernelIndex
// publishes a run's manifest without its operation, workload or implementation.
void AddPinnedRecords(const std::vector<const Run*>& runs, Batch& records);

// These return a line of catalog.tsv, which catalog_main.cc writes.
std::string CatalogLine(const PinnedProblem& pinned);
std::string CatalogLine(const PublishedFile& file);

}  // namespace kerneldb::kernelbench
