#include "db/import/kernelbench/sizes.h"

#include <array>

#include "db/import/kernelbench/catalog.h"
#include "db/import/kernelbench/module_reader.h"
#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/statistics.h"
#include "db/model/text.h"

namespace kerneldb::kernelbench {
namespace {

bool IsPlainName(const std::string& name) {
  return name != ".." && name.find_first_of(std::string{'/', '\0'}) == std::string::npos;
}

// --problems may name KernelBench's checkout, its folder of levels, or one level's folder.
std::array<std::filesystem::path, 3> LevelFolders(const std::filesystem::path& folder,
                                                  const std::string& level) {
  return {folder / level, folder / "KernelBench" / level, folder};
}

std::optional<std::filesystem::path> FindOwnModule(const std::filesystem::path& folder,
                                                   const Problem& problem) {
  if (!IsPlainName(problem.level) || !IsPlainName(problem.file)) return std::nullopt;
  for (const auto& level : LevelFolders(folder, problem.level)) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(level / problem.file, ignored)) {
      return level / problem.file;
    }
  }
  return std::nullopt;
}

void ReadOwnModule(const std::filesystem::path& path, Problem& problem, ImportSink& sink) {
  const std::string bytes = ReadBytes(path, kMostModuleBytes);
  try {
    const PinnedProblem* pinned = FindPinned(Digest::Of(bytes));
    if (pinned == nullptr) pinned = FindPinned(Digest::Of(ModuleText(bytes)));
    if (pinned != nullptr) {
      problem = pinned->problem;
    } else {
      problem.module = std::make_shared<Module>(ReadModule(bytes));
    }
  } catch (const Error& error) {
    sink.Warn(
        fmt::format("{}: {}; its run is kept with unknown sizes", path.string(), error.what()));
  }
}

double InputBytes(const Module& facts, bool is_half_precision) {
  double total = 0;
  for (const Input& input : facts.inputs) {
    double bytes = input.dtype == "bool" ? 1 : input.dtype.ends_with("64") ? 8 : 4;
    if (input.dtype.ends_with("16") || (is_half_precision && input.dtype == "fp32")) bytes = 2;
    for (const Dimension& dimension : input.shape) bytes *= static_cast<double>(dimension.size);
    total += bytes;
  }
  return total;
}

// KernelBench enlarged its problems in 2025 under the same file names, so only the times can tell.
std::optional<std::string> SignOfOlderSizes(std::span<const TimedProblem> entries,
                                            bool is_half_precision) {
  constexpr double kBytesPerMs = 16e9;
  constexpr size_t kLeastTimings = 10;
  int64_t timed = 0;
  int64_t impossible = 0;
  std::map<std::string, std::vector<double>> speedups;
  for (const auto& [problem, ms] : entries) {
    if (!problem.pinned || !ms) continue;
    ++timed;
    if (*ms < InputBytes(*problem.module, is_half_precision) / kBytesPerMs) ++impossible;
    if (const auto published = FindPinned(problem.level, problem.file)->published_ms) {
      speedups[problem.level].push_back(*published / *ms);
    }
  }
  if (impossible * 20 > timed) {
    return fmt::format("{} of {} times are faster than reading the pinned inputs at 16 TB/s",
                       impossible, timed);
  }
  for (const auto& [level, ratios] : speedups) {
    const double median = Median(ratios);
    if (ratios.size() >= kLeastTimings && median > 10) {
      return fmt::format("{} is in the median {:.0f} times as fast as on the published H100", level,
                         median);
    }
  }
  return std::nullopt;
}

void ForgetSizes(Problem& problem) {
  problem.module.reset();
  problem.pinned = false;
}

void FindModules(std::span<TimedProblem> entries, const ImportFile& file) {
  const auto& folder = file.options.problems;
  if (folder && !std::filesystem::is_directory(*folder)) {
    throw Error("--problems {}: no such folder", folder->string());
  }
  std::vector<std::string> unknown;
  int64_t from_catalog = 0;
  for (auto& [problem, ms] : entries) {
    if (const auto own = folder ? FindOwnModule(*folder, problem) : std::nullopt) {
      ReadOwnModule(*own, problem, file.sink);
    } else if (const PinnedProblem* pinned = FindPinned(problem.level, problem.file)) {
      problem = pinned->problem;
      ++from_catalog;
    } else {
      unknown.push_back(problem.level + '/' + problem.file);
    }
  }
  if (folder && from_catalog > 0) {
    file.sink.Warn(
        fmt::format("--problems {} lacks {}, for which KernelBench's pinned modules are taken",
                    folder->string(), Count(from_catalog, "problem")));
  }
  if (!unknown.empty()) {
    file.sink.Warn(fmt::format(
        "{} kept with unknown sizes ({}{}); give the folder of the modules with --problems",
        Count(std::ssize(unknown), "unknown problem is", "unknown problems are"), unknown.front(),
        unknown.size() > 1 ? ", ..." : ""));
  }
}

}  // namespace

Problem ProblemNumbered(int64_t level, int64_t number, const ImportOptions& options) {
  Problem problem{fmt::format("level{}", level), fmt::format("{0}_Problem_{0}.py", number)};
  const std::string wanted = problem.Number().value();
  if (const PinnedProblem* pinned = FindPinned(wanted)) problem.file = pinned->problem.file;
  if (!options.problems) return problem;
  for (const auto& folder : LevelFolders(*options.problems, problem.level)) {
    std::vector<std::string> found;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const Problem own{problem.level, entry.path().filename()};
      if (own.file.ends_with(".py") && own.Number() == wanted) found.push_back(own.file);
    }
    if (found.size() == 1) return {problem.level, found.front()};
    if (found.size() > 1) {
      throw Error("{}: both {} and {} are problem {}; keep one of them", folder.string(), found[0],
                  found[1], number);
    }
  }
  return problem;
}

void IdentifyProblems(std::span<TimedProblem> entries, const ImportFile& file) {
  FindModules(entries, file);
  const ImportOptions& options = file.options;
  if (options.sizes == "unknown") {
    for (TimedProblem& entry : entries) ForgetSizes(entry.problem);
  }
  if (options.sizes) return;
  const auto sign = SignOfOlderSizes(entries, options.dtype.value_or("").ends_with("16"));
  if (!sign) return;
  file.sink.Warn(
      *sign +
      ", so the file seems to be of KernelBench's older, smaller problems. It is kept with "
      "unknown sizes, and not ranked against the pinned ones; --problems DIR gives the true sizes, "
      "and --sizes pinned overrides this guess");
  for (TimedProblem& entry : entries) {
    if (entry.problem.pinned) ForgetSizes(entry.problem);
  }
}

}  // namespace kerneldb::kernelbench
