#include "engine/build/cache.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/containers.h"
#include "base/json.h"
#include "base/machine.h"
#include "db/model/codec.h"
#include "engine/build/diagnostics.h"
#include "engine/build/machine_faults.h"
#include "engine/build/sources.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {

namespace fs = std::filesystem;

struct KeptBuild {
  std::optional<Digest> library;  // There is none if it did not compile.
  std::string message;
  std::string log;
  std::string folder;                          // The source's, as the log names it.
  std::map<std::string, std::string> headers;  // The stamp of each, by its path.
};

void Members(auto& json, KeptBuild& build) {
  json("folder", build.folder);
  json("headers", build.headers);
  json("library", build.library);
  json("log", build.log);
  json("message", build.message);
}

namespace {

constexpr double kUsualCacheMegabytes = 4000;

std::string StampOf(const Path& file) {
  struct stat facts = {};
  if (stat(file.c_str(), &facts) != 0) return "";
  return fmt::format("{} {}.{}", facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
}

// A library or a profile that a flag brings in could change without our seeing it.
bool ReadsOtherFiles(const std::string& flag) {
  if (flag.starts_with("-l")) return flag != "-lm" && !flag.starts_with("-lcu");
  std::error_code ignored;
  return fs::is_regular_file(flag, ignored) ||
         std::ranges::any_of(
             std::array{"-L", "-B", "-Wl", "-Xlinker", "-fprofile", "-fplugin", "-specs", "@"},
             [&](const char* start) { return flag.starts_with(start); });
}

Path EntryFor(const Compiler& compiler, std::span<const SourceFile> files,
              const std::string& target) {
  std::vector<std::string> parts = compiler.CommandFor(files.front().path);
  Append(parts, compiler.flags());  // These name any further sources.
  Append(parts, {SourceDigest(files).Text(), target});
  const std::string cpu = ReadSetting("/proc/cpuinfo");  // For -march=native.
  for (const char* name : {"model name", "flags", "CPU part", "Features"}) {
    parts.push_back(FieldOf(cpu, name));
  }
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
                           "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    parts.push_back(EnvironmentVariable(name).value_or(""));
  }
  return BuildCacheFolder() / Digest::Of(JoinWords(parts)).Hex();
}

std::string FolderOf(const Path& source) { return source.parent_path() / ""; }

// The same source may have been compiled in another folder.
std::string Relocated(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; !from.empty() && (at = text.find(from, at)) != text.npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::optional<KeptBuild> FetchBuild(const Path& entry, const Path& library) try {
  auto build = Decode<KeptBuild>(ParseJsonLine(ReadFile(entry / "build.json"), ""), "");
  for (const auto& [header, stamp] : build.headers) {
    if (StampOf(header) != stamp) return std::nullopt;
  }
  if (build.library) {
    const std::string content = ReadFile(entry / "library");
    if (Digest::Of(content) != build.library) return std::nullopt;
    ReplaceFile(library, content);
  }
  std::error_code read_only;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), read_only);
  return build;
} catch (const Error&) {
  return std::nullopt;
}

void KeepBuild(const Path& entry, KeptBuild build, const Path& source,
               std::span<const SourceFile> files, const Path& library) try {
  const std::vector<Path> read = Compiler::FilesRead(library);
  if (read.empty()) return;
  for (const Path& file : read) {
    const bool is_own = std::ranges::any_of(files, [&](const SourceFile& own) {
      return equivalent(source.parent_path() / own.path, file);
    });
    if (!is_own) build.headers[absolute(file)] = StampOf(file);
  }
  build.folder = FolderOf(source);
  build.log = ValidUtf8(build.log);
  create_directories(entry);
  if (build.message.empty()) {
    const std::string content = ReadFile(library);
    build.library = Digest::Of(content);
    ReplaceFile(entry / "library", content);
  }
  ReplaceFile(entry / "build.json", Encode(build));
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
  // Without room to keep it, it is compiled again next time.
}

// A missing header or library may be installed, and a compiler that was killed may succeed.
bool WouldFailAgain(const Failure& failure) {
  return !failure.diagnostics.empty() && failure.diagnostics.front().line &&
         failure.log.find("fatal error") == std::string::npos;
}

int64_t BytesUnder(const Path& folder) {
  int64_t bytes = 0;
  std::error_code gone;  // Another command may be trimming too.
  for (fs::recursive_directory_iterator file(folder, gone), end; file != end;
       file.increment(gone)) {
    struct stat facts = {};
    if (lstat(file->path().c_str(), &facts) == 0) bytes += facts.st_size;
  }
  return bytes;
}

}  // namespace

Path BuildCacheFolder() { return absolute(CacheFolder() / "builds"); }

std::string CompileOnce(const Compiler& compiler, const Path& source,
                        std::span<const SourceFile> files, const std::string& target,
                        const Path& library) {
  const bool may_keep = std::ranges::none_of(compiler.flags(), ReadsOtherFiles);
  const Path entry = EntryFor(compiler, files, target);
  RequireRunnableFolder(library.parent_path());
  if (const auto kept = may_keep ? FetchBuild(entry, library) : std::nullopt) {
    std::string log = Relocated(kept->log, kept->folder, FolderOf(source));
    if (kept->library) return log;
    throw Failure{Status::kCompileError, Relocated(kept->message, kept->folder, FolderOf(source)),
                  log, DiagnosticsIn(log, source, files)};
  }
  const auto keep = [&](const KeptBuild& build) {
    RequireSameSources(source, files);  // Or other code would be kept under this digest.
    if (may_keep) KeepBuild(entry, build, source, files, library);
  };
  try {
    std::string log = compiler.Compile(source, library);
    keep({.log = log});
    return log;
  } catch (Failure& failure) {
    failure.diagnostics = DiagnosticsIn(failure.log, source, files);
    if (WouldFailAgain(failure)) keep({.message = ValidUtf8(failure.message), .log = failure.log});
    throw;
  }
}

double BuildCacheLimit() {
  const auto text = EnvironmentVariable("KERNELDB_BUILD_CACHE_MB");
  const std::optional<double> megabytes = text ? ParseNumber(*text) : kUsualCacheMegabytes;
  if (megabytes >= 0) return 1e6 * megabytes.value();
  throw UsageError("KERNELDB_BUILD_CACHE_MB must be a number of megabytes; not '{}'", *text);
}

void TrimBuildCache(double room) {
  std::vector<std::pair<fs::file_time_type, Path>> entries;
  std::error_code gone;
  for (const Path& entry : fs::directory_iterator(BuildCacheFolder(), gone)) {
    entries.emplace_back(fs::last_write_time(entry, gone), entry);
  }
  std::ranges::sort(entries, std::greater());
  for (const auto& [used, entry] : entries) {
    if (room < 0 || (room -= BytesUnder(entry)) < 0) fs::remove_all(entry, gone);
  }
}

}  // namespace kerneldb::engine
