// The one way in which records enter a database.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/model/batch.h"
#include "db/store/database.h"

namespace kerneldb::store {

inline constexpr const char* kMergeCommand = "merge";

// One command's additions. A command that commits several times passes the same Import each time.
struct Import {
  std::string command;        // "import", "run", ...
  std::string description;    // What it was given.
  std::optional<int64_t> id;  // Set when its first run is committed.
};

struct Outcome {
  Digest digest;  // Of the stored run, which has another date if the batch was undated.
  bool added = false;
};

// What a Writer was handed, and did not take.
struct Omissions {
  int64_t retractions = 0;  // Doubted, and signed by no trusted key.
  int64_t signatures = 0;   // Of runs that are stored with other notes than were signed.
};

// One transaction: unless Commit succeeds, nothing changes.
class Writer {
 public:
  Writer(Database& database, Import& import);
  ~Writer();

  // Returns an Outcome for each of the batch's runs, in order. Throws if a signature is false.
  std::vector<Outcome> Add(const Batch& batch);
  void Commit();

  const Omissions& omissions() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kerneldb::store
