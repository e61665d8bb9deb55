// Finds the files to import, and hands each to the reader of the format that recognises it.

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "db/import/formats.h"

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

std::string NamesOf(const std::vector<const InputFormat*>& formats) {
  std::vector<std::string> names;
  names.reserve(formats.size());
  for (const InputFormat* format : formats) names.emplace_back(format->name);
  std::ranges::sort(names);
  return Join(names, ", ");
}

class PathImporter {
 public:
  PathImporter(const Options& options, ImportSink& sink, double total_bytes)
      : options_(options), sink_(sink), total_bytes_(std::max(total_bytes, 1.0)) {
    for (const InputFormat& format : InputFormats()) {
      known_.push_back(&format);
      if (!format.telltale.empty()) telltales_.push_back(format.telltale);
    }
  }

  void Import(const Operand& operand) {
    std::vector<fs::path> others;
    for (const Found& found : operand.files) {
      if (!ImportOne(found, !operand.is_folder)) others.emplace_back(found.path);
    }
    if (others.size() == operand.files.size()) {
      throw Error("{}: the folder has no file of a known format ({})", operand.path.string(),
                  NamesOf(known_));
    }
    for (const fs::path& path : others) {
      if (!companions_.contains(path)) sink_.SkipFile(path);
    }
  }

  void Finish() {
    for (const InputFormat* format : met_) {
      if (format->finish != nullptr) format->finish(options_, sink_, state_);
    }
    for (const std::string& flag : options_.Given()) {
      const auto uses = [&](const InputFormat* format) {
        return std::ranges::count(format->flags, flag) > 0;
      };
      if (std::ranges::none_of(known_, uses) || std::ranges::any_of(met_, uses)) continue;
      sink_.WarnOfImport(
          fmt::format("--{} is not used, since it does not apply to {}", flag, NamesOf(met_)));
    }
  }

 private:
  // Returns false if the file is of no known format.
  bool ImportOne(const Found& found, bool is_named) {
    const std::string name = ImportFile::NameOf(found.path);
    const double bytes_before = std::exchange(bytes_done_, bytes_done_ + found.bytes);
    std::optional<Content> content;
    try {
      content.emplace(found.path, name, is_named, telltales_, [&](size_t bytes) {
        const double done = bytes_before + std::min(static_cast<double>(bytes), found.bytes);
        sink_.Advance(done / total_bytes_, name);
      });
    } catch (const DamagedGzip& error) {
      constexpr std::string_view kOfResults[] = {".json", ".jsonl", ".yaml", ".yml"};
      if (is_named || std::ranges::count(kOfResults, ExtensionOf(found.path)) > 0) throw;
      sink_.WarnOfImport(error.what());
      return false;
    }

    const auto format = std::ranges::find_if(
        known_, [&](const InputFormat* each) { return each->recognises(*content); });
    if (format == known_.end()) {
      if (!is_named) return false;
      throw Error("{}: {}: the file is of no known format ({})", name, content->Describe(),
                  NamesOf(known_));
    }
    if (std::ranges::count(met_, *format) == 0) met_.push_back(*format);
    const ImportFile file{
        found.path, found.is_regular ? std::optional(found.modified) : std::nullopt,
        *content,   options_,
        sink_,      state_};
    sink_.BeginFile(name);
    (*format)->read(file);
    companions_.insert(file.companions.begin(), file.companions.end());
    return true;
  }

  const Options& options_;
  ImportSink& sink_;
  ImportState state_;
  std::vector<const InputFormat*> known_, met_;
  std::vector<std::string_view> telltales_;
  double total_bytes_;
  double bytes_done_ = 0;
  std::set<fs::path> companions_;
};

}  // namespace

void ReadFiles(const ImportRequest& request, ImportSink& sink) {
  const Options options = CheckOptions(request.options);
  if (const auto date = options.Date("observed-at")) RefuseFuture(*date, "the date given");
  if (std::ranges::count(request.paths, "-") > 1) {
    throw UsageError("standard input, -, is given twice");
  }
  std::vector<Operand> operands;
  double total_bytes = 0;
  for (const fs::path& path : request.paths) {
    std::error_code ignored;
    Operand& operand = operands.emplace_back(path, path != "-" && fs::is_directory(path, ignored));
    if (operand.is_folder) {
      // The database is never read as a file: closing it would drop SQLite's locks on it.
      AddFilesIn(path, Look(request.database), operand.files);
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
