// The one way in which records enter a database.
//
// Measured, imported and merged runs all pass through a Writer, which recognises what is already
// stored, checks signatures, and ranks again whatever it has touched. So the ranks in a file are
// always those of its runs, and handing in the same runs twice changes nothing.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/model/batch.h"
#include "db/store/database.h"

namespace kerneldb::store {

// When two merged files disagree on a run's notes, the order of merging must not decide. So a
// Writer treats an Import with this command differently.
inline constexpr const char* kMergeCommand = "merge";

// One command's additions, which `gate` judges and `retract` withdraws as a whole. A command that
// commits several times passes the same Import each time.
struct Import {
  std::string command;        // "import", "run" and so on.
  std::string description;    // What the command was given.
  std::optional<int64_t> id;  // Set when its first run is committed.
};

// What became of one run.
struct Outcome {
  Digest digest;       // Of the stored run, which has another date if the batch was undated.
  bool added = false;  // Or it was retracted, and has been restored with the batch's notes.
};

// What a Writer was handed, and did not take.
struct Omissions {
  int64_t retractions = 0;  // These were doubted, and signed by no trusted key.
  int64_t signatures = 0;   // These were of runs that are stored with other notes than were signed.
  int64_t retracted = 0;    // These runs came again as they were when they were retracted.
  // By a doubted operation's title, the other title under which it is stored.
  std::map<std::string, std::string> titles;
};

// One transaction, which holds the write lock for as long as the Writer lives. Unless Commit
// succeeds, nothing changes.
class Writer {
 public:
  Writer(Database& database, Import& import);
  ~Writer();

  // Returns an Outcome for each of the batch's runs, in order. Throws an Error if a signature is
  // false, or if a record that is referred to is neither stored nor in the batch.
  std::vector<Outcome> Add(const Batch& batch);
  // Makes it a stored run's profile, and returns whether that replaced a different one. Throws an
  // Error if the run is signed, since a signature covers the profile.
  bool Attach(const Digest& run, const Profile& profile);
  void Commit();

  const Omissions& omissions() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Returns the latest command that measured or imported. In a file that was only ever merged into,
// it returns the latest merge.
std::optional<Import> LatestImport(const Database& database);

// Returns the last import that handed in the run, as new or as a repeat, of those before the one
// numbered `before`.
std::optional<int64_t> LastImportWith(const Database& database, int64_t run_row, int64_t before);

}  // namespace kerneldb::store
