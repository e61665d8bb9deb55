// Stores each run as it finishes.
//
// A measurement can take minutes, and must not be lost because a disk is full or a file is locked.
// So a run that the database cannot take goes to a side file, and so do all after it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "db/store/results.h"
#include "db/store/writer.h"

namespace kerneldb::engine {

// Where runs are recorded. It is no part of a request, so that a request from elsewhere can neither
// name the file that is written nor hold a key.
struct Destination {
  Path database;                  // It is created if need be.
  std::optional<PrivateKey> key;  // Signs the runs and attestations.
  std::optional<Time> today;      // Staleness is judged as of this day, or else of the real one.

  store::Database Open(store::Access access,
                       store::Upgrade upgrade = store::Upgrade::kInPlace) const;
};

class Recorder {
 public:
  using OnDiversion = std::function<void(const std::string& cause, const Path& side_file)>;

  // Opens or creates the database at once, so that a bad path costs no measurement.
  Recorder(const Destination& destination, store::Import import, OnDiversion on_diversion);

  const store::Database& database() const { return main_.database; }

  // Commits the batch. Throws an Error only if no side file can be written either.
  void Add(Batch batch);

  // Returns the runs that were added, in order, with their ranks as they are now.
  std::vector<store::Result> Results() const;

 private:
  struct OpenFile {
    void Write(const Batch& batch);

    store::Database database;
    store::Import import;
    std::vector<Digest> runs;
  };

  void Divert(const Batch& batch, const std::string& cause);

  const Destination& destination_;
  OnDiversion on_diversion_;
  OpenFile main_;
  std::optional<OpenFile> side_;
};

}  // namespace kerneldb::engine
