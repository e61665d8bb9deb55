// Prints catalog.tsv, given a checkout of KernelBench at the pinned commit.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/git.h"
#include "base/json.h"
#include "db/kernelbench/catalog.h"
#include "db/kernelbench/module_reader.h"
#include "db/kernelbench/problem.h"
#include "db/model/canonical_json.h"

namespace kerneldb::kernelbench {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> FilesWithExtension(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Json ReadJsonFile(const fs::path& path) { return ParseJson(ReadFile(path), path.string()); }

void PrintCatalog(const fs::path& checkout) {
  if (AskGit(checkout, {"rev-parse", "HEAD"}) != kPinnedCommit) {
    throw Error("{}: not a checkout of KernelBench at {}", checkout.string(), kPinnedCommit);
  }
  const Time date = ParseTime(AskGit(checkout, {"log", "-1", "--format=%cI"}).value()).value();
  fmt::print("# Facts about KernelBench (MIT) at {}.\n# Written by catalog_main.cc.\n",
             kPinnedCommit);
  for (const fs::path& path : FilesWithExtension(checkout / "results/timing", ".json")) {
    const PublishedFile file{Digest::Of(CanonicalJson(ReadJsonFile(path))),
                             path.parent_path().filename(),
                             ModeOfFile(path.filename().string()).value().name, date};
    fmt::print("{}\n", CatalogLine(file));
  }
  const Json eager = ReadJsonFile(checkout / "results/timing/H100_Modal/baseline_time_torch.json");
  for (const fs::path& path : FilesWithExtension(checkout / "KernelBench", ".py")) {
    PinnedProblem pinned{{path.parent_path().filename(), path.filename(),
                          std::make_shared<Module>(ReadModule(ReadFile(path)))}};
    if (const Json* level = Member(eager, pinned.problem.level)) {
      pinned.published_ms = NumberMember(level->at(pinned.problem.file), "mean");
    }
    fmt::print("{}\n", CatalogLine(pinned));
  }
}

}  // namespace
}  // namespace kerneldb::kernelbench

int main(int argc, char** argv) try {
  if (argc != 2) throw kerneldb::UsageError("usage: kerneldb-catalog CHECKOUT > catalog.tsv");
  kerneldb::kernelbench::PrintCatalog(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
