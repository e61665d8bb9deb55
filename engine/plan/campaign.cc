// Finds a level of KernelBench's problems, and the modules that were generated for them.

#include "base/error.h"
#include "base/text.h"
#include "db/kernelbench/problem.h"
#include "engine/plan/plan.h"

namespace kerneldb::engine {

std::map<int64_t, Path> FindProblemFiles(const Path& root, int64_t level) {
  const std::string name = fmt::format("level{}", level);
  std::vector<Path> folders = kernelbench::LevelFolders(root, name);
  std::erase_if(folders,
                [&](const Path& folder) { return folder != root && !is_directory(folder); });
  if (folders.empty()) {
    throw UsageError("{} holds {}, not --level {}", root.string(),
                     canonical(root).filename().string(), level);
  }
  std::map<int64_t, Path> problems;
  for (const Path& file : ListFolder(folders.front())) {
    const std::optional<int64_t> number = ParseInteger(Split(file.stem().string(), '_')[0]);
    if (file.extension() != ".py" || !number || problems.emplace(*number, file).second) continue;
    throw Error("{} and {} have the same number; remove one", problems[*number].string(),
                file.string());
  }
  if (!problems.empty()) return problems;
  throw Error("{}: it has no {}/ folder, and no problems named like 19_ReLU.py", root.string(),
              name);
}

SampleFiles FindSampleFiles(const Path& folder, int64_t level) {
  SampleFiles samples;
  for (const Path& file : ListFolder(folder)) {
    const auto name = kernelbench::SampleName::Parse(file.filename().string());
    if (!name || name->level != level) continue;
    const auto [kept, is_new] = samples[name->problem].emplace(name->sample, file);
    if (is_new) continue;
    throw Error("{} and {} are the same sample; remove one", kept->second.string(), file.string());
  }
  if (!samples.empty()) return samples;
  throw Error("{}: it has no files named like {}", folder.string(),
              kernelbench::SampleName{level, 19, 0}.Text());
}

}  // namespace kerneldb::engine
