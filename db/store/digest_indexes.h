// The two indexes that find a run by its digest. Digests are random, so each new entry lands on a
// page of its own: in a large import, sorting them all afterwards takes about half that time.
#pragma once

#include <string>
#include <vector>

#include "db/store/connection.h"

namespace kerneldb::store {

// It lives within one transaction, so no one else ever finds the indexes missing.
class DigestIndexes {
 public:
  static constexpr int64_t kLeastAdded = 20'000;

  explicit DigestIndexes(Connection& connection) : db_(connection) {}

  // Call it, with no query under way, for each run that is added. Drops the indexes once this
  // transaction's runs are many, and a good share of all.
  void NoteAdded(RowId run);
  // Call it before committing, and before FindRunRow.
  void Restore();

 private:
  struct Dropped {
    std::string name;
    std::string definition;
    std::optional<std::string> statistics;
  };

  Connection& db_;
  int64_t added_ = 0;  // Since the indexes were last built.
  std::vector<Dropped> dropped_;
};

}  // namespace kerneldb::store
