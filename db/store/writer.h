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

// One transaction: unless Commit succeeds, nothing changes.
class Writer {
 public:
  Writer(Database& database, Import& import);
  ~Writer();

  // Returns an Outcome for each of the batch's runs, in order.
  std::vector<Outcome> Add(const Batch& batch);
  void Commit();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kerneldb::store
