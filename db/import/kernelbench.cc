#include "db/import/kernelbench.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/containers.h"
#include "base/error.h"
#include "base/json.h"
#include "base/statistics.h"
#include "base/text.h"
#include "db/kernelbench/catalog.h"
#include "db/kernelbench/module_reader.h"
#include "db/model/specs.h"

namespace kerneldb {
namespace {

int64_t WholeNanoseconds(double milliseconds) { return RoundNanoseconds(milliseconds * 1e6); }

std::array<std::pair<std::string, std::optional<double>>, 4> NamedTimes(const TimingStats& stats) {
  return {{{"mean", stats.mean},
           {"std", stats.deviation},
           {"min", stats.minimum},
           {"max", stats.maximum}}};
}

Record MakeHostEnvironment(const std::string& host, std::string_view gpu) {
  constexpr std::string_view kMaker = "NVIDIA ";
  const std::optional<std::string> published = PublishedHostTitle(host);
  EnvironmentSpec spec{IdentifyGpu(gpu)};
  if (!published) spec.variables[kHostVariable] = host;
  const std::string title = fmt::format("KernelBench host · {} ({})",
                                        gpu.substr(gpu.starts_with(kMaker) ? kMaker.size() : 0),
                                        published.value_or(host));
  return MakeRecord({Slug("kernelbench-" + host), Shorten(title, kLongestName)}, spec);
}

}  // namespace

std::optional<std::string> PublishedHostTitle(std::string_view host) {
  if (host == "H100_Modal") return "Modal";
  if (host == "H100_PCIe_LambdaLabs") return "Lambda Labs";
  return std::nullopt;
}

const Record& HostEnvironment(const std::string& host, std::string_view gpu, ImportState& state) {
  struct HostEnvironments : Memo<std::string, Record, 1'000> {};
  auto& known = state.Get<HostEnvironments>();
  return known.Get(host + '\0' + std::string(gpu), [&] { return MakeHostEnvironment(host, gpu); });
}

TimingStats TimingStats::Read(const Json& entry) {
  return {NumberMember(entry, "mean"), NumberMember(entry, "std"), NumberMember(entry, "min"),
          NumberMember(entry, "max"), NumberMember(entry, "num_trials")};
}

std::optional<std::string> TimingStats::Fault() const {
  constexpr double kLongestMs = 1e9;  // Its nanoseconds are still exact in JSON.
  if (!mean) return "it has no number for mean";
  for (const auto& [name, time] : NamedTimes(*this)) {
    if (time && (std::isnan(*time) || *time < 0 || *time > kLongestMs)) {
      return fmt::format("{} is {}", name, *time);
    }
  }
  if (*mean == 0) return "mean is 0";
  if (minimum && maximum && *minimum > *maximum) {
    return fmt::format("min {} is above max {}", *minimum, *maximum);
  }
  if (trials && (std::isnan(*trials) || *trials < 1 || *trials > kLargestInteger)) {
    return fmt::format("num_trials is {}", *trials);
  }
  return std::nullopt;
}

void TimingStats::AddTo(RunSpec& spec) const {
  std::map<std::string, double> metrics;
  for (const auto& [name, time] : NamedTimes(*this)) {
    if (time && std::isfinite(*time)) metrics[name + "_ms"] = *time;
  }
  if (!metrics.empty()) spec.source_native.value().metrics = std::move(metrics);
  if (Fault()) return;

  Timing timing{.primary_statistic = "mean", .mean = WholeNanoseconds(*mean)};
  if (trials) timing.samples = static_cast<int64_t>(*trials);
  if (minimum) timing.minimum = WholeNanoseconds(*minimum);
  if (maximum) timing.maximum = WholeNanoseconds(*maximum);
  if (deviation && trials) {
    const double half_width = kErrorsIn95 * *deviation / std::sqrt(*trials);
    const double low = std::min(std::max(*mean - half_width, minimum.value_or(0)), *mean);
    timing.confidence95 = {WholeNanoseconds(low), WholeNanoseconds(*mean + half_width)};
  }
  spec.timing = timing;
  if (deviation) {
    spec.measurements = {
        Measurement{"latency", "ns", "std", static_cast<double>(WholeNanoseconds(*deviation))}};
  }
}

std::string PrecisionOf(const ImportFile& file) {
  if (auto dtype = file.options.Text("dtype")) return *dtype;
  file.sink.Assume({"precision", "fp32", "which the file does not record", "--dtype"});
  return "fp32";
}

std::string UsualGpu(const std::map<std::string, int64_t>& counts, const ImportFile& file) {
  if (counts.empty()) {
    if (auto hardware = file.options.Text("hardware")) return *hardware;
    file.sink.Assume({"hardware", "unknown", "since the file names none", "--hardware"});
    return "unknown";
  }
  const std::string& usual =
      std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
  if (file.options.Has("hardware")) {
    file.sink.Warn(fmt::format("--hardware is not used, because the file names {}", usual));
  }
  if (counts.size() > 1) {
    std::vector<std::string> gpus;
    gpus.reserve(counts.size());
    for (const auto& [gpu, count] : counts) gpus.push_back(fmt::format("{} ({})", gpu, count));
    file.sink.Warn(
        fmt::format("it mixes several GPUs, each an environment of its own: {}. Failures go to {}",
                    Join(gpus, ", "), usual));
  }
  return usual;
}

namespace {

bool IsPlainName(const std::string& name) {
  return name != ".." && name.find_first_of(std::string{'/', '\0'}) == std::string::npos;
}

std::optional<std::filesystem::path> FindOwnModule(const std::filesystem::path& folder,
                                                   const kernelbench::ProblemFile& problem) {
  if (!IsPlainName(problem.level) || !IsPlainName(problem.file)) return std::nullopt;
  for (const auto& level : kernelbench::LevelFolders(folder, problem.level)) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(level / problem.file, ignored)) {
      return level / problem.file;
    }
  }
  return std::nullopt;
}

void ReadOwnModule(const std::filesystem::path& path, kernelbench::ProblemFile& problem,
                   ImportSink& sink) {
  const std::string bytes = ReadFile(path, kernelbench::kMostModuleBytes);
  try {
    if (const kernelbench::PinnedProblem* pinned = kernelbench::FindPinnedModule(bytes)) {
      if (problem.Number() && problem.Number() != pinned->problem.Number()) {
        sink.Warn(fmt::format("{} is KernelBench's {}, so the results for {} are recorded as that",
                              path.string(), pinned->problem.Number().value(), *problem.Number()));
      }
      problem = pinned->problem;
    } else {
      problem.module = std::make_shared<kernelbench::Module>(kernelbench::ReadModule(bytes));
    }
  } catch (const Error& error) {
    sink.Warn(
        fmt::format("{}: {}; its run is kept with unknown sizes", path.string(), error.what()));
  }
}

double InputBytes(const kernelbench::Module& facts, bool is_half_precision) {
  double total = 0;
  for (const kernelbench::Input& input : facts.inputs) {
    double bytes = input.dtype == "bool" ? 1 : input.dtype.ends_with("64") ? 8 : 4;
    if (input.dtype.ends_with("16") || (is_half_precision && input.dtype == "fp32")) bytes = 2;
    for (const kernelbench::Dimension& dimension : input.shape) {
      bytes *= static_cast<double>(dimension.size);
    }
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
    if (const auto published = kernelbench::FindPinned(problem.level, problem.file)->published_ms) {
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

void ForgetSizes(kernelbench::ProblemFile& problem) {
  problem.module.reset();
  problem.pinned = false;
}

void FindModules(std::span<TimedProblem> entries, const ImportFile& file) {
  const std::optional<Path> folder = file.options.Text("problems");
  if (folder && !std::filesystem::is_directory(*folder)) {
    throw Error("--problems {}: no such folder", folder->string());
  }
  std::vector<std::string> unknown;
  int64_t from_catalog = 0;
  for (auto& [problem, ms] : entries) {
    if (const auto own = folder ? FindOwnModule(*folder, problem) : std::nullopt) {
      ReadOwnModule(*own, problem, file.sink);
    } else if (const kernelbench::PinnedProblem* pinned =
                   kernelbench::FindPinned(problem.level, problem.file)) {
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

kernelbench::ProblemFile ProblemNumbered(int64_t level, int64_t number, const Options& options) {
  kernelbench::ProblemFile problem{fmt::format("level{}", level),
                                   fmt::format("{0}_Problem_{0}.py", number)};
  const std::string wanted = problem.Number().value();
  if (const kernelbench::PinnedProblem* pinned = kernelbench::FindPinned(wanted)) {
    problem.file = pinned->problem.file;
  }
  if (!options.Has("problems")) return problem;
  for (const auto& folder : kernelbench::LevelFolders(*options.Text("problems"), problem.level)) {
    std::vector<std::string> found;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const kernelbench::ProblemFile own{problem.level, entry.path().filename()};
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

void IdentifyProblems(std::span<TimedProblem> entries, std::string_view dtype,
                      const ImportFile& file) {
  FindModules(entries, file);
  const Options& options = file.options;
  if (options.Text("sizes") == "unknown") {
    for (TimedProblem& entry : entries) ForgetSizes(entry.problem);
  }
  if (options.Has("sizes")) return;
  const auto sign = SignOfOlderSizes(entries, dtype.ends_with("16"));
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

}  // namespace kerneldb
