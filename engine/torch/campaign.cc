#include "engine/torch/campaign.h"

#include <set>

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/request.h"
#include "engine/torch/modules.h"
#include "engine/torch/python_operation.h"

namespace kerneldb::engine {
namespace {

using SamplesByProblem = std::map<int64_t, std::map<int64_t, Path>>;

std::set<Path> PythonFilesIn(const Path& folder) {
  std::error_code error;
  std::set<Path> files;
  for (const Path& file : std::filesystem::directory_iterator(folder, error)) {
    if (file.extension() == ".py") files.insert(file);
  }
  if (error) throw Error("{}: cannot read this folder: {}", folder.string(), error.message());
  return files;
}

// `root` is a checkout of KernelBench, its KernelBench/ folder, or the level's own.
std::map<int64_t, Path> FindProblemFiles(const Path& root, int64_t level) {
  const std::string name = fmt::format("level{}", level);
  Path folder = root;
  for (const Path& inner : {root / "KernelBench" / name, root / name}) {
    if (is_directory(inner)) folder = inner;
  }
  const std::string own = weakly_canonical(folder / ".").filename();
  if (LevelOfFolder(own).value_or(level) != level) {
    throw UsageError("{} holds {}, not --level {}", root.string(), own, level);
  }
  std::map<int64_t, Path> problems;
  for (const Path& file : PythonFilesIn(folder)) {
    const std::optional<int64_t> number = ParseInteger(Split(file.stem().string(), '_')[0]);
    if (!number || problems.emplace(*number, file).second) continue;
    throw Error("{} and {} have the same number; remove one", problems[*number].string(),
                file.string());
  }
  if (!problems.empty()) return problems;
  throw Error("{}: it has no {}/ folder, and no problems named like 19_ReLU.py", root.string(),
              name);
}

SamplesByProblem FindSampleFiles(const Path& folder, int64_t level) {
  SamplesByProblem samples;
  for (const Path& file : PythonFilesIn(folder)) {
    const std::vector<std::string> words = Split(file.stem().string(), '_');
    if (words.size() != 7 || words[0] != "level" || ParseInteger(words[1]) != level ||
        words[2] != "problem" || words[4] != "sample" || words[6] != "kernel") {
      continue;
    }
    const auto problem = ParseInteger(words[3]), sample = ParseInteger(words[5]);
    if (!problem || !sample || *sample < 0 || samples[*problem].emplace(*sample, file).second) {
      continue;
    }
    throw Error("{} and {} are the same sample; remove one", samples[*problem][*sample].string(),
                file.string());
  }
  if (!samples.empty()) return samples;
  throw Error("{}: it has no files named like level_{}_problem_19_sample_0_kernel.py",
              folder.string(), level);
}

}  // namespace

Campaign::Campaign(const Request& request) : request_(request) {
  const Request::Problems& wanted = *request.problems;
  const std::map<int64_t, Path> problems = FindProblemFiles(wanted.folder, wanted.level);
  SamplesByProblem samples;
  if (wanted.modules) samples = FindSampleFiles(*wanted.modules, wanted.level);
  for (const auto& [number, files] : samples) {
    if (problems.contains(number)) continue;
    request.warn(fmt::format("{} has no problem {}, which leaves out {}", wanted.folder.string(),
                             number, Count(files.size(), "sample")));
  }

  // Throws here if PyTorch is missing, which is no problem's fault.
  const Python python(request.Torch());
  for (const auto& [number, file] : problems) {
    request.show("loading " + file.filename().string());
    try {
      operations_.push_back(LoadPythonOperation(file, request.Torch(),
                                                request.preset == &Parameter::small, wanted.level));
      samples_[operations_.back().get()] = samples[number];
    } catch (const Error& error) {
      request.warn(fmt::format("skipped {}", error.what()));
    }
  }
}

Implementations Campaign::SamplesFor(const Operation& operation) const {
  const std::string& campaign = request_.problems->campaign;
  Implementations implementations;
  for (const auto& [sample, file] : samples_.at(&operation)) {
    const Naming naming{.entrant = fmt::format("{}/{}", campaign, sample),
                        .project = request_.kernel_options.naming.project.value_or(campaign),
                        .sample = sample};
    implementations.push_back(ModuleImplementation(operation, file, naming, request_.Torch()));
  }
  return implementations;
}

}  // namespace kerneldb::engine
