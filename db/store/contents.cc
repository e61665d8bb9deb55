#include "db/store/contents.h"

#include <utility>

#include "db/model/error.h"
#include "db/store/reader.h"
#include "db/store/record_rows.h"
#include "db/store/record_tables.h"
#include "db/store/row_checks.h"
#include "db/store/statement_rows.h"

namespace kerneldb::store {
namespace {

class ContentReader {
 public:
  ContentReader(const Database& database, const std::function<void(Batch, double)>& take)
      : database_(database), db_(database.connection()), take_(take) {}

  void ReadAll() {
    // A broken page could otherwise hide rows without an error.
    if (const auto verdict = db_.One<std::string>("PRAGMA main.quick_check(1)"); verdict != "ok") {
      Refuse("its pages", {verdict.value_or("")});
    }
    for (Query row = db_.Select("SELECT id, slug FROM projects ORDER BY id"); row.Next(); Took()) {
      const auto id = row.Get<RowId>();
      Refuse("project " + row.Get<std::string>(), ProjectFaults(db_, id));
      batch_.projects.push_back(ReadProject(db_, id));
    }
    for (const Kind kind : kSharedKinds) {
      ForEachRow(TableOf(kind),
                 [&](RowId, const Digest& digest) { return ReadShared(kind, digest); });
    }
    ForEachRow("artifacts", [&](RowId id, const Digest& digest) {
      bytes_ += batch_.artifacts.emplace_back(LoadArtifact(database_, digest).value_or("")).size();
      return ArtifactFaults(db_, id);
    });
    const double last = db_.One<double>("SELECT max(id) FROM runs").value_or(1);
    ForEachRow("runs", [&](RowId id, const Digest&) {
      done_ = static_cast<double>(id) / last;
      return RunFaults(db_, id, batch_.runs.emplace_back());
    });
    ForEachRow("statements", [&](RowId id, const Digest&) {
      batch_.statements.push_back(ReadStatement(db_, id));
      return StatementFaults(db_, id);
    });
    take_(std::move(batch_), 1);
  }

 private:
  void ForEachRow(std::string_view table, const std::function<Faults(RowId, const Digest&)>& read) {
    Query row = db_.Select(fmt::format("SELECT id, digest FROM {} ORDER BY id", table));
    for (; row.Next(); Took()) {
      const auto id = row.Get<RowId>();
      const auto digest = row.Get<Digest>();
      const Faults faults = read(id, digest);
      if (!faults.empty()) Refuse(fmt::format("{} in {}", digest.Short(), table), faults);
    }
  }

  Faults ReadShared(Kind kind, const Digest& digest) {
    if (kind == Kind::kImplementation) {
      batch_.implementations.push_back(LoadImplementation(database_, digest));
      for (const SourceFile& file : batch_.implementations.back().files) {
        bytes_ += file.content.size();
      }
    } else {
      batch_.RecordsOf(kind).push_back(ReadRecord(db_, kind, digest));
    }
    return RecordFaults(db_, kind, digest);
  }

  void Took() {
    constexpr size_t kMostRows = 1000;
    constexpr size_t kMostBytes = 4 << 20;
    if (++rows_ < kMostRows && bytes_ < kMostBytes) return;
    take_(std::exchange(batch_, {}), done_);
    rows_ = bytes_ = 0;
  }

  void Refuse(const std::string& row, const Faults& faults) const {
    if (faults.empty()) return;
    throw Error(
        "{}: the file is damaged or was edited ({}: {}); `kerneldb verify --db` lists all "
        "that disagrees in it",
        db_.path(), row, faults.front());
  }

  const Database& database_;
  Connection& db_;
  const std::function<void(Batch, double)>& take_;
  Batch batch_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  double done_ = 0;
};

}  // namespace

void ForEachBatch(const Database& database, const std::function<void(Batch, double)>& take) {
  // The file is read once through, so the memory is better spent on the one that is written.
  database.connection().ExecuteScript("PRAGMA cache_size = -32000");
  const Snapshot snapshot(database.connection());
  ContentReader(database, take).ReadAll();
}

}  // namespace kerneldb::store
