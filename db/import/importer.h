// What every importer is given, and where it puts what it finds.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/model/batch.h"
#include "db/model/memo.h"

namespace kerneldb {

// The flags of `kerneldb import`.
struct ImportOptions {
  std::optional<std::string> host;
  std::optional<Time> observed_at;
  std::optional<std::string> mode;
  std::optional<std::string> dtype;
  std::optional<std::string> sizes;
  std::optional<std::string> hardware;
  std::optional<std::filesystem::path> problems;
  std::optional<int64_t> level;
  std::optional<std::string> campaign;
  std::optional<std::string> entrant;
  std::optional<std::string> project;
  std::map<std::string, std::string> labels;
  bool trial = false;
  bool accept_retractions = false;

  // Never read, though it lie in a folder: closing it would drop SQLite's locks on it.
  std::filesystem::path database;
};

// Something that a file does not say: "host gpu7, the folder's name (--host)".
struct Assumption {
  std::string noun;
  std::string value;
  std::string origin;
  std::string flag;  // That sets it.
};

// Each call is about the file that was last begun.
class ImportSink {
 public:
  virtual ~ImportSink() = default;

  virtual void BeginFile(const std::string& name) = 0;
  virtual void Add(Batch batch) = 0;
  // Entries that are no runs, and why.
  virtual void Skip(int64_t entries, const std::string& reason) = 0;
  virtual void Assume(Assumption assumption) = 0;
  virtual void Warn(const std::string& message) = 0;

  // These are about the whole import.
  virtual void SkipFile(const std::string& name) = 0;  // In a folder, and of no known format.
  virtual void WarnOfImport(const std::string& message) = 0;
  virtual void Advance(double fraction, const std::string& file) = 0;
};

struct ImportFile {
  std::filesystem::path path;
  std::optional<Time> modified;  // Absent for a pipe.
  const ImportOptions& options;
  ImportSink& sink;
  Memo<Digest, bool>& handed_over;  // By all the files of this import.
  // Files beside this one that its importer took in too.
  mutable std::vector<std::filesystem::path> companions;

  std::string Name() const;  // For messages.
  // The name of the folder that it lies in, unless it is a pipe.
  std::optional<std::string> Folder() const;
  // For formats that do not say: the flag, else what the file's place and age suggest.
  std::string Host() const;
  Time ObservedAt() const;
  // True the first time that this import asks about it: then it must go into the batch.
  bool IsNew(const Record& record) const;
};

bool IsInFuture(Time time);
// Throws if `time` has not come yet. `origin` says where it is from.
void RefuseFuture(Time time, const std::string& origin);

}  // namespace kerneldb
