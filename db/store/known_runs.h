// Recognises a run that arrives again.
#pragma once

#include <optional>

#include "db/model/memo.h"
#include "db/store/run_rows.h"

namespace kerneldb::store {

// Unlike FindRunRow, it needs no DigestIndexes, and no query for a run that is later than all its
// entrant's others in the group, as most are. It lives as long as one transaction.
class RunFinder {
 public:
  explicit RunFinder(Connection& connection) : db_(connection) {}

  // Each run that the transaction adds must have been asked for.
  std::optional<RowId> Find(const RunSpec& spec, const RunKeys& keys);

 private:
  struct PlaceHash {
    size_t operator()(Place place) const noexcept {
      return place.group * 1'000'003 + place.entrant;
    }
  };

  Connection& db_;
  Memo<Place, Time, kUsualMemoCapacity, PlaceHash> latest_;  // No run there is later.
};

struct StoredRun {
  RowId row = 0;
  Digest digest;
};

// The stored run that differs from this one in its date alone. Failures all look alike, so one is
// the same observation only while nothing has followed it. A trial stands in only for a trial.
std::optional<StoredRun> FindSameObservation(Connection& db, const Run& run, const RunKeys& keys);

// One run may arrive with two sets of notes. Those under a trusted signature win. Else a file keeps
// its own, and between merged files a fixed order decides, so that their order does not.
bool Prevails(Connection& db, const Run& arriving, bool is_merged, const Run& stored, RowId row);

}  // namespace kerneldb::store
