#include "db/import/import_paths.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/import/json_file.h"
#include "db/import/kernelbench/baseline.h"
#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb {
namespace {

namespace fs = std::filesystem;

struct JsonFormat {
  std::string_view name;
  bool (*recognises)(const Json&);
  void (*read)(const Json&, const ImportFile&);
};

constexpr JsonFormat kJsonFormats[] = {
    {"KernelBench baseline timings", kernelbench::IsBaseline, kernelbench::ImportBaseline},
};

std::string KnownFormats() {
  std::vector<std::string> names;
  for (const JsonFormat& format : kJsonFormats) names.emplace_back(format.name);
  return Join(names, ", ");
}

// Returns false if no format recognises the file.
bool ImportOne(const ImportFile& file) {
  const std::string name = file.path.string();
  const Json json = ParseJson(DecodeText(ReadBytes(file.path), name), name);
  const auto* format =
      std::ranges::find_if(kJsonFormats, [&](auto& f) { return f.recognises(json); });
  if (format == std::end(kJsonFormats)) return false;
  file.sink.BeginFile(name);
  format->read(json, file);
  return true;
}

// In order, and without what is hidden, such as .git.
std::vector<fs::path> FilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

void ImportFolder(const fs::path& folder, const ImportOptions& options, ImportSink& sink) {
  bool found = false;
  for (const fs::path& path : FilesIn(folder)) {
    if (Lower(path.extension().string()) == ".json" && ImportOne({path, options, sink})) {
      found = true;
    } else {
      sink.SkipFile(path);
    }
  }
  if (!found)
    throw Error("{}: the folder has no file of a known format ({})", folder.string(),
                KnownFormats());
}

}  // namespace

void ImportPaths(std::span<const fs::path> paths, const ImportOptions& options, ImportSink& sink) {
  if (options.observed_at) RefuseFuture(*options.observed_at, "the date given");
  for (const fs::path& path : paths) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      ImportFolder(path, options, sink);
    } else if (!ImportOne({path, options, sink})) {
      throw Error("{}: this is JSON, but of no known format ({})", path.string(), KnownFormats());
    }
  }
}

}  // namespace kerneldb
