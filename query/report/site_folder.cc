#include "query/report/site_folder.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>

#include "db/model/error.h"
#include "db/model/text.h"
#include "query/output/output_file.h"

namespace kerneldb::query::report {
namespace {

namespace fs = std::filesystem;

constexpr const char* kListOfFiles = ".kerneldb-report";
constexpr std::string_view kSubfolders[] = {"assets", "campaigns", "operations", "runs"};

// The list travels with the site, so it is not believed about files anywhere else.
bool IsSitePath(const fs::path& path) {
  return path == "index.html" || std::ranges::count(kSubfolders, path.parent_path().string()) > 0;
}

void CheckFolderWork(const std::error_code& error, const fs::path& path) {
  if (error) throw Error("{}: cannot write the report there: {}", path.string(), error.message());
}

bool MakeFolder(const fs::path& path) {
  std::error_code error;
  const bool made = fs::create_directories(path, error);
  CheckFolderWork(error, path);
  return made;
}

std::string DraftName(int64_t process) { return fmt::format("{}.{}.draft", kListOfFiles, process); }

// A report that was killed leaves its draft, which would be published with the site.
void RemoveAbandonedDrafts(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(folder, ignored)) {
    const std::vector<std::string> parts = Split(path.filename().string(), '.');
    const int64_t process = parts.size() < 2 ? 0 : ParseInteger(parts.end()[-2]).value_or(0);
    if (process <= 0 || path.filename() != DraftName(process)) continue;
    if (kill(static_cast<pid_t>(process), 0) != 0 && errno == ESRCH) fs::remove_all(path, ignored);
  }
}

}  // namespace

SiteFolder::SiteFolder(fs::path folder)
    : folder_(std::move(folder)),
      draft_(folder_ / DraftName(getpid())),
      made_folder_(MakeFolder(folder_)) {
  RemoveAbandonedDrafts(folder_);
  for (const std::string_view subfolder : kSubfolders) MakeFolder(draft_ / subfolder);
  std::ifstream list(folder_ / kListOfFiles);
  for (std::string path; std::getline(list, path);) {
    if (IsSitePath(path)) earlier_.insert(path);
  }
}

SiteFolder::~SiteFolder() {
  std::error_code ignored;
  fs::remove_all(draft_, ignored);
  if (made_folder_) fs::remove(folder_, ignored);  // Only if nothing was committed.
}

void SiteFolder::Write(const std::string& path, std::string_view content) {
  if (!earlier_.contains(path) && fs::exists(fs::symlink_status(folder_ / path))) {
    throw Error("{}: no report wrote this file, and it would be lost; name another folder",
                (folder_ / path).string());
  }
  std::ofstream file(draft_ / path, std::ios::binary);
  file << content;
  file.close();
  if (!file) {
    throw Error("{}: cannot write it: {}", (folder_ / path).string(), std::strerror(errno));
  }
  written_.insert(path);
  bytes_ += std::ssize(content);
}

void SiteFolder::Commit() {
  for (const std::string_view subfolder : kSubfolders) {
    if (!fs::is_empty(draft_ / subfolder)) MakeFolder(folder_ / subfolder);
  }
  // Listed first, so that the next report can clear up after one that is interrupted here.
  earlier_.insert(written_.begin(), written_.end());
  WriteList(earlier_);
  for (const std::string& path : earlier_) {
    std::error_code error;
    if (written_.contains(path)) {
      fs::rename(draft_ / path, folder_ / path, error);
    } else {
      fs::remove(folder_ / path, error);
    }
    CheckFolderWork(error, folder_ / path);
  }
  WriteList(written_);
}

void SiteFolder::WriteList(const std::set<std::string>& paths) const {
  OutputFile list(folder_ / kListOfFiles);
  for (const std::string& path : paths) list.Write(path + '\n');
  list.Commit();
}

}  // namespace kerneldb::query::report
