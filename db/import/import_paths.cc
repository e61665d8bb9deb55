#include "db/import/import_paths.h"

#include <algorithm>
#include <set>

#include "db/import/formats.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb {
namespace {

namespace fs = std::filesystem;

struct Operand {
  fs::path path;
  bool is_folder = false;
  std::vector<fs::path> files;
};

// In order, and without what is hidden, such as .git.
std::vector<fs::path> FilesIn(const fs::path& folder, const fs::path& database) {
  std::vector<fs::path> files;
  std::error_code ignored;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file(ignored) && !fs::equivalent(*entry, database, ignored)) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("{}: cannot list all that it holds: {}", folder.string(), error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

double SizeOf(const fs::path& file) {
  std::error_code no_size;
  const uintmax_t size = fs::file_size(file, no_size);
  return no_size ? 0 : static_cast<double>(size);
}

// The flags that only some formats use.
std::vector<std::string> GivenFlags(const ImportOptions& options) {
  const std::pair<const char*, bool> flags[] = {
      {"host", options.host.has_value()},         {"observed-at", options.observed_at.has_value()},
      {"mode", options.mode.has_value()},         {"dtype", options.dtype.has_value()},
      {"sizes", options.sizes.has_value()},       {"hardware", options.hardware.has_value()},
      {"problems", options.problems.has_value()}, {"level", options.level.has_value()},
      {"impl", options.entrant.has_value()},      {"project", options.project.has_value()}};
  std::vector<std::string> given;
  for (const auto& [flag, is_given] : flags) {
    if (is_given) given.emplace_back(flag);
  }
  return given;
}

class PathImporter {
 public:
  PathImporter(const ImportOptions& options, ImportSink& sink, double total_bytes)
      : options_(options), sink_(sink), total_bytes_(std::max(total_bytes, 1.0)) {}

  void Import(const Operand& operand) {
    std::vector<fs::path> others;
    for (const fs::path& path : operand.files) {
      if (!ImportOne(path, !operand.is_folder)) others.push_back(path);
    }
    if (others.size() == operand.files.size()) {
      throw Error("{}: the folder has no file of a known format ({})", operand.path.string(),
                  KnownFormats());
    }
    for (const fs::path& path : others) {
      if (!companions_.contains(path)) sink_.SkipFile(path);
    }
  }

  void Finish() {
    manifests_.Finish();
    WarnOfUnusedFlags();
  }

 private:
  void WarnOfUnusedFlags() const {
    std::vector<std::string> unused = GivenFlags(options_);
    std::vector<std::string> names;
    for (const auto& [name, flags] : formats_) {
      names.emplace_back(name);
      for (const std::string& flag : Split(flags, ' ')) std::erase(unused, flag);
    }
    for (const std::string& flag : unused) {
      sink_.WarnOfImport(
          fmt::format("--{} is not used, since it does not apply to {}", flag, Join(names, ", ")));
    }
  }

  bool ImportOne(const fs::path& path, bool is_named) {
    const ImportFile file{path, options_, sink_, handed_over_};
    const double size = SizeOf(path);
    InputStream input(path, file.Name(), [&](size_t bytes) {
      const double done = bytes_done_ + std::min(static_cast<double>(bytes), size);
      sink_.Advance(done / total_bytes_, file.Name());
    });
    const InputFormat* format = ImportContent(input, file, is_named, manifests_);
    bytes_done_ += size;
    companions_.insert(file.companions.begin(), file.companions.end());
    if (format != nullptr) formats_[format->name] = format->flags;
    return format != nullptr;
  }

  const ImportOptions& options_;
  ImportSink& sink_;
  manifest::Collector manifests_{options_, sink_};
  Memo<Digest, bool> handed_over_;
  double total_bytes_;
  double bytes_done_ = 0;
  std::set<fs::path> companions_;
  std::map<std::string_view, std::string_view> formats_;  // Those met, with their flags.
};

}  // namespace

void ImportPaths(std::span<const fs::path> paths, const ImportOptions& options, ImportSink& sink) {
  if (options.observed_at) RefuseFuture(*options.observed_at, "the date given");
  if (std::ranges::count(paths, "-") > 1) throw UsageError("standard input, -, is given twice");
  std::vector<Operand> operands;
  double total_bytes = 0;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    const bool is_folder = path != "-" && fs::is_directory(path, ignored);
    operands.push_back(
        {path, is_folder, is_folder ? FilesIn(path, options.database) : std::vector{path}});
    for (const fs::path& file : operands.back().files) total_bytes += SizeOf(file);
  }
  PathImporter importer(options, sink, total_bytes);
  for (const Operand& operand : operands) importer.Import(operand);
  importer.Finish();
}

}  // namespace kerneldb
