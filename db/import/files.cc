// Finds the files to import, and hands each to the reader of the format that recognises it.

#include <sys/stat.h>

#include <algorithm>
#include <memory>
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
  std::vector<std::string> warnings;  // About links that lead to no file.
};

// In order, and without what is hidden, such as .git. A link to a folder is not followed: one such
// as `latest` would bring the same results again, under another campaign's name.
void AddFilesIn(const fs::path& folder, const Found& database, Operand& operand) {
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
      AddFilesIn(prefix + name, database, operand);
    } else if (Found file = Look(prefix + name); file.is_regular) {
      if (file.identity != database.identity) operand.files.push_back(std::move(file));
    } else if (std::error_code ignored; fs::is_symlink(file.path, ignored)) {
      operand.warnings.push_back(fmt::format(
          "{}: skipped, since it is a link to {}", file.path,
          fs::is_directory(file.path, ignored) ? "a folder; name it to import that" : "no file"));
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

// "a.json.bad", "a.csv~" or "a.orig", but not "a.json.gz".
bool IsNamedAsBackup(const Path& path) {
  constexpr std::string_view kOfResults[] = {".json", ".jsonl", ".yaml", ".yml", ".csv"};
  constexpr std::string_view kOfBackups[] = {".bad",  ".bak",  ".backup", ".old",
                                             ".orig", ".part", ".tmp"};
  const std::string last = ExtensionOf(path), before = ExtensionOf(UncompressedName(path).stem());
  return std::ranges::count(kOfResults, last) == 0 &&
         (last.ends_with('~') || std::ranges::count(kOfBackups, last) > 0 ||
          std::ranges::count(kOfResults, before) > 0);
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
    std::vector<std::pair<fs::path, Omission>> others;
    for (const Found& found : operand.files) {
      std::optional<Omission> omission;
      if (operand.is_folder && IsNamedAsBackup(found.path)) omission = FaultOf(found);
      if (!omission) omission = ImportOne(found, !operand.is_folder);
      if (omission) others.emplace_back(found.path, *omission);
    }
    std::vector<std::string> warnings = operand.warnings;
    for (const auto& [path, omission] : others) {
      if (companions_.contains(path)) continue;
      if (!omission.is_of_known_format) sink_.SkipFile(path);
      if (!omission.warning.empty()) warnings.push_back(omission.warning);
    }
    if (others.size() == operand.files.size()) {
      throw Error("{}: the folder has no file of a known format ({}){}", operand.path.string(),
                  NamesOf(known_), warnings.empty() ? "" : "\n" + warnings.front());
    }
    for (const std::string& warning : warnings) sink_.WarnOfImport(warning);
  }

  void Finish() {
    for (Postponed& each : postponed_) {
      if (!each.content) each.content = Open(each.found, each.is_named);
      Read(*each.format, FileOf(each.found, *each.content));
      each.content.reset();
    }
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
  // Why a file in a folder was not taken.
  struct Omission {
    std::string warning;
    bool is_of_known_format = false;
  };

  struct Postponed {
    const InputFormat* format;
    Found found;
    bool is_named;
    std::unique_ptr<Content> content;  // Only that of a pipe is kept open meanwhile.
  };

  // What a reader has handed over cannot be taken back, so a backup is first read for nothing.
  std::optional<Omission> FaultOf(const Found& backup) const try {
    ImportSink nowhere;
    PathImporter trial(options_, nowhere, 1);
    trial.ImportOne(backup, /*is_named=*/false);
    for (const Postponed& each : trial.postponed_) {
      trial.Read(*each.format, trial.FileOf(backup, *trial.Open(backup, false)));
    }
    return std::nullopt;
  } catch (const Error& error) {
    return Omission{fmt::format("skipped a broken backup: {}", error.what()), true};
  }

  std::unique_ptr<Content> Open(const Found& found, bool is_named) {
    const std::string name = ImportFile::NameOf(found.path);
    const double before = std::exchange(bytes_done_, bytes_done_ + found.bytes);
    return std::make_unique<Content>(
        found.path, name, is_named, telltales_,
        [this, name, before, size = found.bytes](size_t bytes) {
          sink_.Advance((before + std::min<double>(bytes, size)) / total_bytes_, name);
        });
  }

  ImportFile FileOf(const Found& found, Content& content) {
    return {found.path, found.is_regular ? std::optional(found.modified) : std::nullopt,
            content,    options_,
            sink_,      state_};
  }

  // Returns nothing if the file is taken.
  std::optional<Omission> ImportOne(const Found& found, bool is_named) {
    std::unique_ptr<Content> content;
    try {
      content = Open(found, is_named);
    } catch (const DamagedGzip& error) {
      constexpr std::string_view kOfResults[] = {".json", ".jsonl", ".yaml", ".yml"};
      if (is_named || std::ranges::count(kOfResults, ExtensionOf(found.path)) > 0) throw;
      return Omission{error.what()};
    }

    const ImportFile file = FileOf(found, *content);
    const auto found_format = std::ranges::find_if(
        known_, [&](const InputFormat* each) { return each->recognises(file); });
    if (found_format == known_.end()) {
      if (!is_named) return Omission{content->WhyNoJson()};
      throw Error("{}: {}: the file is of no known format ({}){}", file.Name(), content->Describe(),
                  NamesOf(known_),
                  content->is_plain_text()
                      ? "; if it is a table, say what its figures are with --unit"
                      : "");
    }
    const InputFormat& format = **found_format;
    if (const std::optional<std::string> lack = LackOfFlag(format, file)) {
      if (is_named) throw UsageError("{}", *lack);
      return Omission{"skipped " + *lack, true};
    }
    if (std::ranges::count(met_, &format) == 0) met_.push_back(&format);
    if (format.comes_last) {
      bytes_done_ -= found.bytes;
      postponed_.push_back(
          {&format, found, is_named, found.is_regular ? nullptr : std::move(content)});
    } else {
      Read(format, file);
    }
    return std::nullopt;
  }

  std::optional<std::string> LackOfFlag(const InputFormat& format, const ImportFile& file) const {
    std::vector<std::string> flags;
    for (const std::string_view flag : format.needs_one_of) {
      if (options_.Has(flag)) return std::nullopt;
      flags.push_back(fmt::format("--{}", flag));
    }
    if (flags.empty()) return std::nullopt;
    return fmt::format("{}: its format ({}) does not say what was measured; give {}", file.Name(),
                       format.name, Join(flags, " or "));
  }

  void Read(const InputFormat& format, const ImportFile& file) {
    sink_.BeginFile(file.Name());
    if (const size_t lines = file.content.lines_passed_over(); lines > 0) {
      sink_.Warn(fmt::format("passed over {} of other text before its JSON", Count(lines, "line")));
    }
    format.read(file);
    companions_.insert(file.companions.begin(), file.companions.end());
  }

  const Options& options_;
  ImportSink& sink_;
  ImportState state_;
  std::vector<const InputFormat*> known_, met_;
  std::vector<std::string_view> telltales_;
  double total_bytes_;
  double bytes_done_ = 0;
  std::set<fs::path> companions_;
  std::vector<Postponed> postponed_;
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
      AddFilesIn(path, Look(request.database), operand);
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
