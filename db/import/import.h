// Importing and merging: files go in, and an account of every entry in them comes out.
//
// Each call is one transaction, so either all of its files are taken or none is. Nothing is
// printed. Nor is anything dropped or guessed in silence: whatever was skipped or assumed is in the
// summary.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/options.h"

namespace kerneldb {

struct ImportRequest {
  std::vector<Path> paths;  // Files, folders, or "-" for standard input.
  Path database;            // It is created if need be.
  Options options;          // Any of ImportFlags.
};

// For the help: the names of the formats, and the flags of all of them together.
std::vector<std::string> ImportFormatNames();
Flags ImportFlags();

// Something that a file does not say: "host gpu7, the folder's name (--host)".
struct Assumption {
  std::string noun;
  std::string value;
  std::string origin;
  std::string flag;  // The one that would have set it.
};

struct FileAccount {
  std::string name;
  int64_t added = 0;
  int64_t present = 0;  // Runs that were stored already.
  int64_t failed = 0;   // How many of the added and the present runs are failures.
  int64_t skipped = 0;  // Entries that are no runs.
  std::vector<Assumption> assumptions;
  std::vector<std::string> warnings;

  void AddCounts(const FileAccount& other) {
    added += other.added;
    present += other.present;
    failed += other.failed;
    skipped += other.skipped;
  }
};

struct ImportSummary {
  bool dry_run = false;
  std::optional<int64_t> import_id;  // There is none unless a run was added.
  std::vector<FileAccount> files;
  std::optional<std::string> attached_to;  // The id of the run that got a profile.
  std::map<std::string, int64_t> skipped_by_reason;
  std::vector<std::string> skipped_files;  // Those in a folder that are of no known format.
  std::vector<std::string> warnings;
};

// Is told what fraction of the work is done, and what is going on.
using ImportProgress = std::function<void(double fraction, std::string_view activity)>;

// Recognises each file by its content. A file that is named must be of a known format, but in a
// folder any others are skipped. Throws a UsageError for a bad option, and an Error for a bad file.
ImportSummary ImportFiles(const ImportRequest& request, const ImportProgress& progress = {});

// Takes in all the records of other kerneldb files. Of the options, only "dry-run" and
// "accept-retractions" may be given.
ImportSummary MergeDatabases(const ImportRequest& request, const ImportProgress& progress = {});

}  // namespace kerneldb
