#include "db/import/import_paths.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "db/import/formats.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb {
namespace {

namespace fs = std::filesystem;

// A file, and what one call of stat says of it.
struct Found {
  std::string path;
  bool is_regular = false;
  double bytes = 0;
  Time modified;
  std::pair<dev_t, ino_t> identity;
};

Found Look(std::string path) {
  struct stat status{};
  const bool is_stdin = path == "-" || path.starts_with("/dev/stdin");
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || is_stdin) {
    return {std::move(path)};
  }
  const Time modified(std::chrono::seconds(status.st_mtim.tv_sec) +
                      std::chrono::milliseconds(status.st_mtim.tv_nsec / 1'000'000));
  return {std::move(path),
          true,
          static_cast<double>(status.st_size),
          modified,
          {status.st_dev, status.st_ino}};
}

struct Operand {
  fs::path path;
  bool is_folder = false;
  std::vector<Found> files;
};

// In order, and without what is hidden, such as .git.
void AddFilesIn(const fs::path& folder, const Found& database, std::vector<Found>& files) {
  std::vector<std::pair<std::string, bool>> entries;  // A name, and whether it is a folder's.
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      entries.emplace_back(entry.path().filename(), !entry.is_symlink() && entry.is_directory());
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("{}: cannot list all that it holds: {}", folder.string(), error.code().message());
  }
  std::ranges::sort(entries);
  const std::string prefix = folder / "";
  for (const auto& [name, is_folder] : entries) {
    if (name.starts_with('.')) continue;
    if (is_folder) {
      AddFilesIn(prefix + name, database, files);
    } else if (Found file = Look(prefix + name);
               file.is_regular && file.identity != database.identity) {
      files.push_back(std::move(file));
    }
  }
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
    for (const Found& found : operand.files) {
      if (!ImportOne(found, !operand.is_folder)) others.emplace_back(found.path);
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

  bool ImportOne(const Found& found, bool is_named) {
    const ImportFile file{found.path,
                          found.is_regular ? std::optional(found.modified) : std::nullopt, options_,
                          sink_, handed_over_};
    InputStream input(file.path, file.Name(), [&](size_t bytes) {
      const double done = bytes_done_ + std::min(static_cast<double>(bytes), found.bytes);
      sink_.Advance(done / total_bytes_, file.Name());
    });
    const InputFormat* format = ImportContent(input, file, is_named, manifests_);
    bytes_done_ += found.bytes;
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
    Operand& operand = operands.emplace_back(path, path != "-" && fs::is_directory(path, ignored));
    if (operand.is_folder) {
      AddFilesIn(path, Look(options.database), operand.files);
    } else {
      operand.files = {Look(path)};
    }
    for (const Found& file : operand.files) total_bytes += file.bytes;
  }
  PathImporter importer(options, sink, total_bytes);
  for (const Operand& operand : operands) importer.Import(operand);
  importer.Finish();
}

}  // namespace kerneldb
