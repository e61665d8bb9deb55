// The compiled-in facts of KernelBench's pinned commit.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "db/import/kernelbench/problem.h"
#include "db/model/time.h"

namespace kerneldb::kernelbench {

struct PinnedProblem {
  Problem problem;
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
const PublishedFile* FindPublished(const Digest& canonical_json);

// Their lines in catalog.tsv, which catalog_main.cc writes.
std::string CatalogLine(const PinnedProblem& pinned);
std::string CatalogLine(const PublishedFile& file);

}  // namespace kerneldb::kernelbench
