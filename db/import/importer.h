// What the reader of a format is given, and where it puts what it finds.
//
// A reader turns one file into batches of records. It never touches the database, and it need not
// handle --campaign, --label or --trial, which are applied to every run that it hands over.
#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>

#include "base/json.h"
#include "base/text_file.h"
#include "db/import/import.h"
#include "db/model/batch.h"

namespace kerneldb {

class ImportSink {
 public:
  virtual ~ImportSink() = default;

  virtual void BeginFile(const std::string& name) = 0;
  // Takes back BeginFile, for a reader that holds the file's records until all files are read.
  virtual void PostponeFile() = 0;

  // These are about the file that was last begun. Skip counts entries that are no runs.
  virtual void Add(Batch batch) = 0;
  virtual void Skip(int64_t entries, const std::string& reason) = 0;
  virtual void Assume(Assumption assumption) = 0;
  virtual void Warn(const std::string& message) = 0;

  // These are about the whole import.
  virtual void SkipFile(const std::string& name) = 0;
  virtual void WarnOfImport(const std::string& message) = 0;
  virtual void Advance(double fraction, const std::string& file) = 0;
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

// A file's text. A format is told from its start, or from the document that it holds, which is
// parsed once, and only if some format asks. So a format need not be JSON, nor fit in memory.
class Content {
 public:
  // In a folder, a file that does not parse is passed over, unless its start has one of the
  // `telltales`, and so was surely meant to be results. A file that `is_named` never is.
  Content(const Path& path, const std::string& name, bool is_named,
          std::span<const std::string_view> telltales, std::function<void(size_t)> on_read);
  ~Content();

  // Returns the first 64 KiB, trimmed.
  const std::string& head() const { return head_; }
  // Returns all of the text, unless a document has been read from it.
  TextStream& text() { return text_; }

  // These return null if the file is not such a document. Other programs' YAML is not even parsed,
  // so YAML in a folder must have the `telltale`.
  Json& AsJson();
  Json& AsYaml(std::string_view telltale);

  // Says what the file is, as far as is known, for the message that it is of no known format.
  std::string Describe() const;

 private:
  std::string name_;
  std::string extension_;
  bool is_named_;
  std::span<const std::string_view> telltales_;
  TextStream text_;
  std::string head_;
  std::unique_ptr<Json> json_, yaml_;
  const char* syntax_ = nullptr;  // "JSON" or "YAML", once the text has been read as that.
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

  // For formats that do not say. These return the flag's value, or else what the file's place and
  // age suggest, which they report as an Assumption.
  std::string Host() const;
  Time ObservedAt() const;

  // Returns true the first time that this import asks about a record, which must then go into the
  // batch. It saves copying the same records for each of thousands of files.
  bool IsNew(const Record& record) const;
};

// Returns "results.json" for "results.json.gz" or "results.json.zst".
Path UncompressedName(const Path& path);
// Returns the extension of that name, in lower case.
std::string ExtensionOf(const Path& path);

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
