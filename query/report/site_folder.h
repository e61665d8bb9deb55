// The folder that a report is written to. It may hold other things, such as .git or CNAME: only
// files that an earlier report wrote are ever replaced or removed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>

namespace kerneldb::query::report {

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

}  // namespace kerneldb::query::report
