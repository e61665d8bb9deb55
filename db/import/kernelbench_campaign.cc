#include "db/import/kernelbench_campaign.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "db/import/formats.h"
#include "db/import/kernelbench.h"

namespace kerneldb {
namespace {

struct ConfiguredValue {
  std::string value;
  std::string file;  // Its name.
};
using Configuration = std::map<std::string, ConfiguredValue>;

// Python's tuples are in such a file under tags that no safe parser takes, so only the lines that
// matter are parsed. A fork's configuration of the evaluation wins over that of the generation.
Configuration ReadConfiguration(const ImportFile& file) {
  constexpr size_t kMostBytes = 1 << 20;
  Configuration settings;
  for (const char* name : {"eval_config.yaml", "generation_config.yaml"}) {
    const Path path = file.path.parent_path() / name;
    std::error_code ignored;
    if (!file.Folder() || !is_regular_file(path, ignored)) continue;
    file.companions.push_back(path);
    for (const std::string& line : Split(ReadTextFile(path, kMostBytes), '\n')) {
      const std::string key = line.substr(0, line.find(':'));
      if (key != "level" && key != "precision" && key != "backend" && key != "model_name") continue;
      const Json value = MemberOrNull(ParseYaml(line, path.string()), key);
      if (value.is_null()) continue;
      settings.try_emplace(key, PlainText(value), name);
    }
  }
  return settings;
}

// The levels of the samples' sources that lie beside the file.
std::set<int64_t> LevelsBeside(const ImportFile& file) {
  std::set<int64_t> levels;
  if (!file.Folder()) return levels;
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::absolute(file.path).parent_path();
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (const auto name = kernelbench::SampleName::Parse(entry.path().filename().string())) {
      levels.insert(name->level);
    }
  }
  return levels;
}

int64_t LevelOf(const Configuration& settings, const ImportFile& file) {
  const std::set<int64_t> beside = LevelsBeside(file);
  const auto setting = settings.find("level");
  const std::optional<int64_t> stated =
      setting == settings.end() ? std::nullopt : ParseInteger(setting->second.value);
  if (const std::optional<int64_t> given = file.options.Integer("level", 0)) {
    if (beside.empty() ? stated.value_or(*given) == given : beside.contains(*given)) return *given;
    throw Error(
        "{}: --level {} does not fit ({} of level {}); leave it out, or import each level's "
        "results apart",
        file.Name(), *given,
        beside.empty() ? "the configuration beside it is" : "the sources beside it are",
        beside.empty() ? *stated : *beside.begin());
  }
  if (stated >= 0 && (beside.empty() || beside.contains(*stated))) {
    file.sink.Assume({"level", std::to_string(*stated), "from " + setting->second.file, "--level"});
    return *stated;
  }
  if (beside.size() == 1 && !stated) {
    file.sink.Assume(
        {"level", std::to_string(*beside.begin()), "from the sources beside the file", "--level"});
    return *beside.begin();
  }
  throw UsageError("{}: evaluation results do not name their level, and {}; give it with --level",
                   file.Name(),
                   beside.empty() ? "no configuration or source beside them does"
                                  : "the files beside them are of several");
}

// In runs/MODEL/level1/, the name of the file's own folder would be that of every campaign.
std::string CampaignName(const ImportFile& file) {
  if (auto campaign = file.options.Text("campaign")) return *campaign;
  std::optional<std::string> folder = file.Folder();
  if (!folder) throw UsageError("{}: give the evaluation a name with --campaign", file.Name());
  const Path outer = AbsoluteFolderOf(file.path).parent_path().filename();
  if (kernelbench::LevelOfFolder(Fold(*folder)) && !file.options.Has("level") && !outer.empty()) {
    folder = Shorten(ValidUtf8(outer.string()), 100);
  }
  file.sink.Assume({"campaign", *folder, "the folder's name", "--campaign"});
  return *folder;
}

std::string ConfiguredPrecision(const Configuration& settings, const ImportFile& file) {
  if (file.options.Has("dtype") || !settings.contains("precision")) return PrecisionOf(file);
  const auto& [value, name] = settings.at("precision");
  const std::optional<std::string> dtype = FloatTypeNamed(value);
  if (!dtype) {
    throw Error("{}: the precision in {} is '{}'; give fp32, fp16, bf16 or fp64 with --dtype",
                file.Name(), name, Shorten(value, 40));
  }
  file.sink.Assume({"precision", *dtype, "from " + name, "--dtype"});
  return *dtype;
}

struct CampaignsMet {
  std::map<std::tuple<std::string, int64_t, std::string, std::string, std::string>, Path> folders;
  std::map<std::string, std::set<std::string>> hosts;  // By GPU.
};

}  // namespace

std::map<std::string, std::string> Campaign::LabelsFor(
    const std::optional<SourceFile>& source) const {
  constexpr std::pair<const char*, const char*> kSigns[] = {{"@triton.jit", "triton"},
                                                            {"import tilelang", "tilelang"},
                                                            {"cutlass.cute", "cute"},
                                                            {"hip/hip_runtime.h", "hip"},
                                                            {"load_inline(", "cuda"}};
  std::map<std::string, std::string> all = labels;
  for (const auto& [sign, backend] : kSigns) {
    if (source && source->content.find(sign) != std::string::npos) all.emplace("backend", backend);
  }
  return all;
}

Campaign FindCampaign(const ImportFile& file) {
  const Configuration settings = ReadConfiguration(file);
  Campaign campaign{.level = LevelOf(settings, file)};
  campaign.name = CampaignName(file);
  campaign.host = file.Host();
  campaign.observed_at = file.ObservedAt();
  campaign.dtype = ConfiguredPrecision(settings, file);
  for (const auto& [key, label] : {std::pair("backend", "backend"), {"model_name", "model"}}) {
    if (settings.contains(key)) {
      campaign.labels[label] = Shorten(settings.at(key).value, kLongestName);
    }
  }
  return campaign;
}

void NoteCampaign(const Campaign& campaign, const std::string& gpu, const ImportFile& file) {
  auto& [folders, hosts] = file.state.Get<CampaignsMet>();
  hosts[IdentifyGpu(gpu).Name()].insert(campaign.host);
  const auto [earlier, is_new] = folders.try_emplace(
      {campaign.name, campaign.level, campaign.host, campaign.dtype, gpu}, file.path);
  if (is_new) return;
  file.sink.Warn(
      fmt::format("it is of the same campaign and level as {}, so the newer samples displace the "
                  "older; to keep both, import each with a --campaign of its own",
                  earlier->second.string()));
}

void AdviseOnHosts(const Options& /*options*/, ImportSink& sink, ImportState& state) {
  for (const auto& [gpu, hosts] : state.Get<CampaignsMet>().hosts) {
    if (hosts.size() == 1) continue;
    sink.WarnOfImport(fmt::format(
        "{} folders of campaigns ran on {}, and each is taken for a host with a leaderboard of its "
        "own; to rank them on one, import them and their baseline with the same --host NAME",
        hosts.size(), gpu));
  }
}

}  // namespace kerneldb
