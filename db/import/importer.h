// What the reader of a format is given, and where it puts what it finds.
//
// A reader turns one file into batches of records. It never touches the database, and it need not
// handle --campaign, --label or --trial, which are applied to every run that it hands over.
#pragma once

#include <any>
#include <optional>
#include <string>
#include <typeindex>

#include "db/import/content.h"
#include "db/import/import.h"
#include "db/model/batch.h"

namespace kerneldb {

// This class itself takes everything and keeps nothing.
class ImportSink {
 public:
  virtual ~ImportSink() = default;

  virtual void BeginFile(const std::string& /*name*/) {}
  // Takes back BeginFile, for a reader that holds the file's records until all files are read.
  virtual void PostponeFile() {}

  // These are about the file that was last begun. Skip counts entries that are no runs.
  virtual void Add(Batch /*batch*/) {}
  virtual void Attach(const std::string& /*run*/, Profile /*profile*/) {}
  virtual void Skip(int64_t /*entries*/, const std::string& /*reason*/) {}
  virtual void Assume(Assumption /*assumption*/) {}
  virtual void Warn(const std::string& /*message*/) {}
  // `predicate` ends a sentence that starts with the entry's name. Of a file's entries with one
  // predicate, the first is named and the others are counted.
  virtual void WarnOnce(const std::string& /*predicate*/, std::string_view /*entry*/) {}

  // These are about the whole import.
  virtual void SkipFile(const std::string& /*name*/) {}
  virtual void WarnOfImport(const std::string& /*message*/) {}
  virtual void Advance(double /*fraction*/, const std::string& /*file*/) {}
};

// Finds the request's files, and hands each to the reader of its format. ImportFiles is this with a
// sink that stores.
void ReadFiles(const ImportRequest& request, ImportSink& sink);

// What readers keep from one file of an import to the next. It goes when the import ends.
class ImportState {
 public:
  // Returns this import's one T, which starts out empty.
  template <class T>
  T& Get() {
    std::any& kept = kept_[typeid(T)];
    return kept.has_value() ? std::any_cast<T&>(kept) : kept.emplace<T>();
  }

 private:
  std::map<std::type_index, std::any> kept_;
};

struct ImportFile {
  Path path;
  std::optional<Time> modified;  // A pipe has none.
  Content& content;
  const Options& options;  // Their forms have been checked.
  ImportSink& sink;
  ImportState& state;
  // A reader lists here the files beside this one that it took in too, lest they count as skipped.
  mutable std::vector<Path> companions;

  static std::string NameOf(const Path& path) { return path == "-" ? "standard input" : path; }
  std::string Name() const { return NameOf(path); }

  // Returns the name of the folder that it lies in, unless it is a pipe.
  std::optional<std::string> Folder() const;
  // Likewise, returns "a" for "a.json" or "a.json.gz".
  std::optional<std::string> Stem() const;

  // For formats that do not say. These return the flag's value, or else what the file's place and
  // age suggest, which they report as an Assumption.
  std::string Host() const;
  Time ObservedAt() const;
  // For a date that the file gives as `text`, at `place`. Unless --observed-at takes its place,
  // this throws an Error if it was not understood, or has come in no zone yet.
  std::optional<Time> StatedDate(std::optional<Time> date, std::string_view text,
                                 std::string_view place) const;

  // Returns true the first time that this import asks about a record, which must then go into the
  // batch. It saves copying the same records for each of thousands of files.
  bool IsNew(const Record& record) const;
};

// Returns "bf16" for that, "bfloat16" or "torch.bfloat16", and likewise fp16, fp32 and fp64.
std::optional<std::string> FloatTypeNamed(std::string_view name);

// Throws an Error if `time` has not come yet. `origin` says where it is from.
void RefuseFuture(Time time, const std::string& origin);

// Applies the user's flags to the notes of each run. Throws an Error if that would break a
// signature, which covers the notes.
void ChangeNotes(Batch& batch, const std::string& file, const std::function<void(Run&)>& change);

// An entrant that another harness measured, and of which little more than a name is known.
struct ImportedEntrant {
  std::string name;
  std::string project;
  std::string language;
  std::optional<std::string> symbol;
  std::optional<std::string> version;
  std::optional<SourceFile> source;
};

Implementation ImplementationOf(ImportedEntrant entrant, const Record& operation);

}  // namespace kerneldb
