// Writes the records that runs share, and finds their rows. It lives as long as one transaction.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/containers.h"
#include "db/model/batch.h"
#include "db/model/ranking.h"
#include "db/model/record.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {

class RecordTables {
 public:
  struct ImplementationRow {
    RowId id = 0;
    RowId entrant = 0;
  };

  struct Row {
    RowId id = 0;
    bool is_new = false;  // This very call added it, so nothing refers to it yet.
  };

  explicit RecordTables(Connection& connection) : db_(connection) {}

  // All of the batch but its runs and statements.
  void Add(const Batch& batch);

  // These throw if a record is not stored.
  ImplementationRow FindImplementation(const Digest& digest);
  Row Group(const RunSpec& spec, const std::optional<Metric>& metric);

  // These add the row if it is new.
  RowId MetricId(const Metric& metric);
  RowId TextId(const std::string& text);
  Row ExternalId(const std::string& text);

 private:
  struct GroupKey {
    Digest workload, protocol, environment;
    std::optional<RowId> metric;

    bool operator==(const GroupKey&) const = default;
  };
  struct GroupHash {
    size_t operator()(const GroupKey& key) const noexcept {
      const std::hash<Digest> hash;
      return hash(key.workload) ^ hash(key.protocol) ^ hash(key.environment) ^
             key.metric.value_or(0);
    }
  };

  std::optional<RowId> Find(Kind kind, const Digest& digest);
  RowId Require(Kind kind, const Digest& digest);

  void AddOperation(const Record& record);
  void AddWorkload(const Record& record);
  void AddImplementation(const Implementation& implementation);
  void AddProtocol(const Record& record);
  void AddEnvironment(const Record& record);
  RowId AddProject(const Record& project);
  RowId AddEntrant(const std::string& name, const Record& project);
  RowId AddArtifact(std::string_view content);
  Digest KeyOf(const RunSpec& spec, RowId workload);

  Connection& db_;
  std::map<Kind, Memo<Digest, RowId>> records_;
  Memo<Digest, ImplementationRow> implementations_;
  Memo<GroupKey, RowId, kUsualMemoCapacity, GroupHash> groups_;
  Memo<RowId, std::array<Digest, 2>> key_parts_;  // A workload's operation and correctness.
  Memo<Metric, RowId> metrics_;
  Memo<std::string, RowId> texts_;
  Memo<std::string, RowId> external_ids_;
};

// The table that holds records of this kind by digest.
std::string_view TableOf(Kind kind);

std::optional<RowId> FindExternalId(Connection& db, const std::string& text);

// Reads the records that runs share, as they are stored. Each throws if there is no such record.

// Kind::kWorkload finds suites too.
Record ReadRecord(Connection& db, Kind kind, const Digest& digest);
Record ReadProject(Connection& db, RowId id);

Record ReadProjectOf(Connection& db, const Digest& implementation);
Entrant ReadEntrantOf(Connection& db, const Digest& implementation);
std::vector<SourceFile> ReadFilesOf(Connection& db, const Digest& implementation);

}  // namespace kerneldb::store
