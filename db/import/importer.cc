#include "db/import/importer.h"

#include "db/import/git.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb {

std::string ImportFile::Name() const { return path == "-" ? "standard input" : path.string(); }

std::optional<std::string> ImportFile::Folder() const {
  constexpr size_t kLongest = 100;
  if (!modified) return std::nullopt;
  std::string folder = path.parent_path().filename();
  if (folder.empty() || folder == "." || folder == "..") {
    folder = std::filesystem::absolute(path).lexically_normal().parent_path().filename();
  }
  if (folder.empty()) return std::nullopt;
  return Shorten(ValidUtf8(folder), kLongest);
}

std::string ImportFile::Host() const {
  if (options.host) return *options.host;
  const std::optional<std::string> folder = Folder();
  std::string host = folder.value_or("unknown");
  sink.Assume(
      {"host", host, folder ? "the folder's name" : "since it lies in no folder", "--host"});
  return host;
}

Time ImportFile::ObservedAt() const {
  if (options.observed_at) return *options.observed_at;
  if (!modified) {
    sink.Assume({"date", FormatDate(Now()), "today", "--observed-at"});
    return Now();
  }
  const std::optional<Time> committed = LastCommitTime(path);
  const Time time = committed.value_or(*modified);
  const char* origin = committed ? "last git commit" : "modification time";
  RefuseFuture(time, path.string() + ": its " + origin);
  sink.Assume({"date", FormatDate(time), fmt::format("the file's {}", origin), "--observed-at"});
  return std::max(time, Time{});
}

bool ImportFile::IsNew(const Record& record) const {
  return handed_over.Find(record.digest) == nullptr && handed_over.Remember(record.digest, true);
}

bool IsInFuture(Time time) {
  constexpr std::chrono::minutes kClockSkew(5);  // A file server's clock may be a little ahead.
  return time > Now() + kClockSkew;
}

void RefuseFuture(Time time, const std::string& origin) {
  if (!IsInFuture(time)) return;
  throw Error("{}, {}, is in the future; give the true date with --observed-at", origin,
              FormatTime(time));
}

}  // namespace kerneldb
