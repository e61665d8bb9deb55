// Stores each run as it finishes.
//
// A measurement can take minutes, and must not be lost because a disk is full or a file is locked.
// So a run that the database cannot take goes to a side file, and so do all after it.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/store/machine_past.h"
#include "db/store/results.h"
#include "db/store/writer.h"
#include "engine/coordinator.h"

namespace kerneldb::engine {

// Where runs are recorded. It is no part of a request, so that a request from elsewhere can neither
// name the file that is written nor hold a key.
struct Destination {
  Path database;                  // It is created if need be.
  std::optional<PrivateKey> key;  // Signs the runs and attestations.
  std::optional<Time> today;      // Staleness is judged as of this day, or else of the real one.
  Coordinator coordinator;

  store::Database Open(store::Access access,
                       store::Upgrade upgrade = store::Upgrade::kInPlace) const;
};

class Recorder {
 public:
  using OnDiversion = std::function<void(const std::string& cause, const Path& side_file)>;

  // Opens or creates the database at once, so that a bad path costs no measurement.
  Recorder(const Destination& destination, store::Import import, OnDiversion on_diversion);

  const store::Database& database() const { return main_.database; }

  // These three tell of the batch's one run, or of the file, from the database. Once that has
  // failed, they know nothing, and the run is recorded all the same.
  store::MachinePast PastFor(const Batch& batch) const;
  std::optional<Time> NewestDate() const;
  // Returns the present, unless that is no later than the newest run of the batch's entrant, as
  // when a clock has been set back. The new run must displace that one, or a failure would be
  // hidden.
  Time DateFor(const Batch& batch) const;
  // Returns when the batch's entrant last ran its workload under its protocol.
  std::optional<Time> LatestDateOf(const Batch& batch) const;

  // Commits the batch, and returns the digest of its one run. Throws an Error only if no side file
  // can be written either.
  Digest Add(Batch batch);

  // Returns a run that was added, with its rank as it is now.
  store::Result Find(const Digest& run) const;

 private:
  struct OpenFile {
    void Write(const Batch& batch);

    store::Database database;
    store::Import import;
    std::set<Digest> runs;
  };

  void Divert(const Batch& batch, const std::string& cause);
  const store::Database& FileOf(const Digest& run) const;
  template <class Answer>
  Answer Ask(const std::function<Answer()>& question) const;

  const Destination& destination_;
  OnDiversion on_diversion_;
  OpenFile main_;
  std::optional<OpenFile> side_;
};

}  // namespace kerneldb::engine
