#include "query/output/output_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "db/model/error.h"

namespace kerneldb::query {
namespace {

bool IsSqliteFile(const std::filesystem::path& path) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::string start(kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic;
}

}  // namespace

OutputFile::OutputFile(const std::filesystem::path& path) : path_(path) {
  std::error_code ignored;
  const bool is_regular = std::filesystem::is_regular_file(path, ignored);
  if (is_regular && IsSqliteFile(path)) {
    throw Error("{}: this is a database, and writing would destroy it; name another file",
                path.string());
  }
  if (is_regular) path_ = std::filesystem::canonical(path);
  if (is_regular || !std::filesystem::exists(path, ignored)) {
    draft_ = fmt::format("{}.{}.part", path_.string(), getpid());
  }
  file_ = std::fopen((draft_.empty() ? path_ : draft_).c_str(), "we");
  if (file_ == nullptr) Fail();
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void OutputFile::Write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_) != text.size()) Fail();
}

void OutputFile::Commit() {
  if (std::fclose(std::exchange(file_, nullptr)) != 0) Fail();
  if (!draft_.empty() && std::rename(draft_.c_str(), path_.c_str()) != 0) Fail();
  draft_.clear();
}

void OutputFile::Fail() const {
  throw Error("{}: cannot write it: {}", path_.string(), std::strerror(errno));
}

}  // namespace kerneldb::query
