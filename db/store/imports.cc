#include "db/store/imports.h"

#include "db/store/connection.h"

namespace kerneldb::store {

std::optional<Import> LatestImport(const Database& database) {
  Query query = database.connection().Select(
      "SELECT command, description, id FROM imports ORDER BY command = ?, id DESC LIMIT 1",
      kMergeCommand);
  if (!query.Next()) return std::nullopt;
  Import import;
  query.Read(import.command, import.description, import.id);
  return import;
}

std::optional<int64_t> LastImportWith(const Database& database, int64_t run_row, int64_t before) {
  return database.connection().One<int64_t>(
      "SELECT max(import) FROM provenances WHERE +import < ?2 AND id IN ("
      "  SELECT provenance FROM runs WHERE id = ?1 UNION "
      "  SELECT provenance FROM repeats WHERE run = ?1)",
      run_row, before);
}

}  // namespace kerneldb::store
