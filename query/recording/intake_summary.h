// The account of an import: what became of every entry, and what was assumed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/import/importer.h"
#include "query/output/format.h"

namespace kerneldb::query {

struct FileAccount {
  std::string name;
  int64_t added = 0;
  int64_t present = 0;
  int64_t failed = 0;  // Of those two.
  int64_t skipped = 0;
  std::vector<Assumption> assumptions;
  std::vector<std::string> warnings;

  void AddCounts(const FileAccount& other) {
    added += other.added;
    present += other.present;
    failed += other.failed;
    skipped += other.skipped;
  }
};

struct IntakeSummary {
  bool dry_run = false;  // Then no list is cut short.
  std::optional<int64_t> import_id;
  std::vector<FileAccount> files;
  std::map<std::string, int64_t> skipped_by_reason;
  std::vector<std::string> skipped_files;
  std::vector<std::string> warnings;
};

// Notes and warnings go to standard error, and the counts to standard output.
void PrintIntakeSummary(const IntakeSummary& summary, Format format);

}  // namespace kerneldb::query
