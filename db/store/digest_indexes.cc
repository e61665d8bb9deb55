#include "db/store/digest_indexes.h"

#include <fmt/core.h>

namespace kerneldb::store {

void DigestIndexes::NoteAdded(RowId run) {
  // Runs are never deleted, so the newest one's id counts them.
  if (++added_ < kLeastAdded || added_ < run / 4 || !dropped_.empty()) return;
  for (Query query = db_.Select("SELECT name, sql, stat FROM sqlite_master "
                                "LEFT JOIN sqlite_stat1 ON idx = name "
                                "WHERE name IN ('runs_by_digest', 'runs_by_run_id')");
       query.Next();) {
    Dropped& index = dropped_.emplace_back();
    query.Read(index.name, index.definition, index.statistics);
  }
  for (const Dropped& index : dropped_) db_.ExecuteScript("DROP INDEX " + index.name);
}

void DigestIndexes::Restore() {
  if (dropped_.empty()) return;
  // Each of the sorter's two threads takes as much memory again as the cache.
  const int64_t cache = db_.One<int64_t>("PRAGMA cache_size").value();
  db_.ExecuteScript("PRAGMA cache_size = -16000; PRAGMA threads = 1");
  for (const auto& [name, definition, statistics] : dropped_) {
    db_.Execute(definition);
    if (statistics) db_.Execute("INSERT INTO sqlite_stat1 VALUES ('runs', ?, ?)", name, statistics);
  }
  db_.ExecuteScript(fmt::format("PRAGMA cache_size = {}; PRAGMA threads = 0", cache));
  dropped_.clear();
  added_ = 0;
}

}  // namespace kerneldb::store
