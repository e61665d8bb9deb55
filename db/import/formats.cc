#include "db/import/formats.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/import/json_file.h"
#include "db/import/kernelbench/baseline.h"
#include "db/import/kernelbench/evaluation.h"
#include "db/import/kernelindex/catalog.h"
#include "db/import/manifest/bundle_lines.h"
#include "db/import/microbenchmark/google_benchmark.h"
#include "db/import/microbenchmark/nvbench.h"
#include "db/import/text_file.h"
#include "db/import/yaml_file.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb {
namespace {

struct JsonFormat {
  InputFormat format;
  std::string_view telltale;  // A key by which a damaged file is still known to be ours.
  bool (*recognises)(const Json&);
  void (*read)(const Json&, const ImportFile&);
};

constexpr JsonFormat kJsonFormats[] = {
    {{"KernelBench evaluations", "host observed-at dtype sizes hardware problems level project"},
     "\"sample_id\"",
     kernelbench::IsEvaluation,
     kernelbench::ImportEvaluation},
    {{"KernelBench baseline timings", "host observed-at mode dtype sizes hardware problems"},
     "\"num_trials\"",
     kernelbench::IsBaseline,
     kernelbench::ImportBaseline},
    {{"nvbench JSON", "host observed-at hardware impl project"},
     "\"sm_version\"",
     microbenchmark::IsNvbench,
     microbenchmark::ImportNvbench},
    {{"Google Benchmark JSON", "host observed-at hardware impl project"},
     "\"mhz_per_cpu\"",
     microbenchmark::IsGoogleBenchmark,
     microbenchmark::ImportGoogleBenchmark},
};

constexpr InputFormat kCatalogFormat = {"KernelIndex catalog", ""};

constexpr InputFormat kManifestFormat = {"manifests and bundles", "host project"};
constexpr std::string_view kManifestTelltale = "kernelindex.dev/";

constexpr size_t kHeadBytes = size_t{1} << 16;

bool IsJsonLines(std::string_view head) {
  const size_t end = head.find('\n');
  return end != std::string_view::npos && head.starts_with('{') &&
         Trim(head.substr(0, end)).ends_with('}') && Trim(head.substr(end)).starts_with('{');
}

// Other programs' YAML is not even parsed, unless the user named it.
bool IsYamlToRead(std::string_view head, const ImportFile& file, bool is_named) {
  const std::string extension = Lower(file.path.extension().string());
  const bool is_ours = head.find(kManifestTelltale) != std::string_view::npos;
  if (extension == ".yaml" || extension == ".yml") return is_named || is_ours;
  return is_named && is_ours && !head.starts_with('{') && !head.starts_with('[') &&
         head.find('\0') == std::string_view::npos;
}

bool HasTelltale(std::string_view head) {
  if (head.find(kManifestTelltale) != std::string_view::npos) return true;
  return std::ranges::any_of(kJsonFormats, [&](const JsonFormat& json) {
    return head.find(json.telltale) != std::string_view::npos;
  });
}

// In a folder, what does not parse is passed over, unless it was surely meant to be results.
std::optional<Json> ParseDocument(InputStream& input, const ImportFile& file, bool must_parse) {
  try {
    return ParseJson(input.ReadDocument(), file.Name());
  } catch (const Error&) {
    if (must_parse) throw;
    return std::nullopt;
  }
}

const InputFormat* ImportDocument(Json& document, const ImportFile& file,
                                  manifest::Collector& manifests) {
  if (manifest::IsManifestDocument(document)) {
    manifests.Add(document, file.Name());
    return &kManifestFormat;
  }
  for (const JsonFormat& json : kJsonFormats) {
    if (!json.recognises(document)) continue;
    file.sink.BeginFile(file.Name());
    json.read(document, file);
    return &json.format;
  }
  return nullptr;
}

// What a file that is no JSON document is, as far as its start shows.
std::string Describe(std::string_view head) {
  constexpr size_t kShown = 40;
  if (head.starts_with("\x1F\x8B")) return "this is compressed with gzip (pipe zcat to `import -`)";
  if (head.find('\0') != std::string_view::npos) return "this is a binary file";
  if (IsJsonLines(head)) return "this is JSON Lines";
  return fmt::format("line 1, \"{}\", is not valid JSON",
                     Shorten(ValidUtf8(Trim(head.substr(0, head.find('\n')))), kShown));
}

}  // namespace

const InputFormat* ImportContent(InputStream& input, const ImportFile& file, bool is_named,
                                 manifest::Collector& manifests) {
  const std::string head(Trim(input.Peek(kHeadBytes)));
  const auto unknown = [&](std::string_view what) -> const InputFormat* {
    if (!is_named) return nullptr;
    throw Error("{}: {}: the file is of no known format ({})", file.Name(), what, KnownFormats());
  };

  if (kernelindex::IsCatalog(head)) {
    file.sink.BeginFile(file.Name());
    kernelindex::ImportCatalog(input, file);
    return &kCatalogFormat;
  }
  if (manifest::IsBundleLines(head)) {
    manifest::ImportBundleLines(input, file);
    return &kManifestFormat;
  }
  if (IsYamlToRead(head, file, is_named)) {
    Json document = ParseYaml(input.ReadDocument(), file.Name());
    if (!manifest::IsManifestDocument(document)) return unknown("this is YAML");
    return ImportDocument(document, file, manifests);
  }
  const bool is_json = head.starts_with('{') || head.starts_with('[') || head.empty();
  if (!is_json || IsJsonLines(head)) return unknown(Describe(head));

  const bool is_called_json = Lower(file.path.extension().string()) == ".json";
  const bool must_parse =
      is_named || (head.starts_with('{') && (is_called_json || HasTelltale(head)));
  std::optional<Json> document = ParseDocument(input, file, must_parse);
  const InputFormat* format = document ? ImportDocument(*document, file, manifests) : nullptr;
  return format != nullptr ? format : unknown("this is JSON");
}

std::string KnownFormats() {
  std::vector<std::string> names;
  for (const JsonFormat& json : kJsonFormats) names.emplace_back(json.format.name);
  names.emplace_back(kCatalogFormat.name);
  names.emplace_back(kManifestFormat.name);
  return Join(names, ", ");
}

}  // namespace kerneldb
