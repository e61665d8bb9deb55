#include "query/report/report.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <set>

#include "base/error.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/text.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {
namespace {

namespace fs = std::filesystem;

constexpr const char* kListOfFiles = ".kerneldb-report";
constexpr std::string_view kSubfolders[] = {"assets", "campaigns", "operations", "runs", "sources"};

// The list travels with the site, so it is not believed about files anywhere else.
bool IsSitePath(const fs::path& path) {
  return path == "index.html" || path == "records.html" ||
         std::ranges::count(kSubfolders, path.parent_path().string()) > 0;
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

// The folder may hold other things, such as .git or CNAME, so it keeps a list of the files that are
// the report's. Pages are written to a draft, and moved into place only when all are done.
class SiteFolder {
 public:
  explicit SiteFolder(std::filesystem::path folder);
  SiteFolder(const SiteFolder&) = delete;
  ~SiteFolder();

  // Into a draft, which Commit moves into place. `path` is relative to the folder.
  void Write(const std::string& path, std::string_view content);
  void Commit();

  int64_t bytes() const { return bytes_; }

 private:
  void WriteList(const std::set<std::string>& paths) const;

  std::filesystem::path folder_;
  std::filesystem::path draft_;
  bool made_folder_ = false;
  std::set<std::string> earlier_;
  std::set<std::string> written_;
  int64_t bytes_ = 0;
};

SiteFolder::SiteFolder(fs::path folder)
    : folder_(std::move(folder)),
      draft_(folder_ / DraftName(getpid())),
      made_folder_(MakeFolder(folder_)) {
  RemoveAbandonedDrafts(folder_);
  for (const std::string_view subfolder : kSubfolders) MakeFolder(draft_ / subfolder);
  for (const std::string& path : Split(TryReadFile(folder_ / kListOfFiles).value_or(""), '\n')) {
    if (IsSitePath(path)) earlier_.insert(path);
  }
}

SiteFolder::~SiteFolder() {
  std::error_code ignored;
  fs::remove_all(draft_, ignored);
  if (made_folder_) fs::remove(folder_, ignored);  // Only if nothing was committed.
}

void SiteFolder::Write(const std::string& path, std::string_view content) {
  if (!made_folder_ && !earlier_.contains(path) && fs::exists(fs::symlink_status(folder_ / path))) {
    throw Error("{}: no report wrote this file, and it would be lost; name another folder",
                (folder_ / path).string());
  }
  if (!written_.insert(path).second) return;
  std::ofstream file(draft_ / path, std::ios::binary);
  file << content;
  file.close();
  if (!file) CheckFolderWork({errno, std::generic_category()}, folder_ / path);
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

void WriteFilesOfRun(const RunPage& page, SiteFolder& folder) {
  folder.Write(fmt::format("runs/{}.json", page.result.run_id),
               JsonDocument(RunManifest(page.records)));
  const Implementation& implementation = page.records.implementation;
  for (const SourceFile& file : implementation.files) {
    if (!IsShownInPage(implementation, file)) folder.Write(Site::SourcePath(file), file.content);
  }
}

// Returns the number of pages.
int64_t WriteSite(const Site& site, const ScoreOptions& scoring, SiteFolder& folder,
                  const ReportProgress& progress) {
  constexpr size_t kMostAncestors = 50;
  const size_t total = 2 + site.operations().size() + site.campaigns().size() + site.runs().size();
  int64_t pages = 0;
  const auto write = [&](std::string_view kind, const std::string& path, View view) {
    progress(static_cast<double>(pages++) / static_cast<double>(total), path);
    folder.Write(path, site.Page(kind, path, std::move(view)));
  };
  const std::vector<Score> scores = ScoreCampaigns(site.database(), {}, scoring);
  write("overview", "index.html", OverviewView(site, scores));
  write("records", "records.html", RecordsView(site));
  for (const auto& [name, text] : Assets()) folder.Write("assets/" + name, text);
  for (const auto& [campaign, runs] : site.campaigns()) {
    write("campaign", Site::CampaignPath(campaign), CampaignView(site, campaign, scores));
  }
  const std::optional<std::string> base_url = store::GetSetting(site.database(), "base-url");
  for (const SiteOperation& operation : site.operations()) {
    store::ReadTogether(site.database(), [&] {
      write("operation", Site::OperationPath(operation.any()), OperationView(site, operation));
      RunDescriber describer(site.database(), operation.any().operation_digest, kMostAncestors);
      for (const store::Result* run : operation.runs) {
        const RunPage page = describer.Describe(*run);
        write("run", site.RunPath(run->run_id), RunView(site, page, base_url));
        WriteFilesOfRun(page, folder);
      }
    });
  }
  return pages;
}

}  // namespace

ReportTotals WriteReport(const store::Database& database, const ReportRequest& request,
                         const ReportProgress& progress) {
  std::optional<Site> site;
  store::ReadTogether(
      database, [&] { site.emplace(database, request.filter, request.title, request.today); });
  SiteFolder folder(request.folder);
  const int64_t pages =
      WriteSite(*site, {.baseline_host = request.baseline_host}, folder, progress);
  folder.Commit();
  return {pages, folder.bytes()};
}

}  // namespace kerneldb::query::report
