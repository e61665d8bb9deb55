// What the runner, an importer or a merge hands to the store. All of them hand over the same thing,
// through store::Writer, so a measured run and an imported one obey the same rules.
#pragma once

#include <string>
#include <vector>

#include "db/model/run.h"
#include "db/model/statement.h"

namespace kerneldb {

// Records refer to one another by digest. Each one that is referred to must be in this batch or
// already stored, and repeating a stored one is harmless.
struct Batch {
  std::vector<Record> operations;
  std::vector<Record> workloads;
  std::vector<Implementation> implementations;
  std::vector<Record> protocols;
  std::vector<Record> environments;
  std::vector<std::string> artifacts;  // Logs and raw samples, kept under their digests.
  std::vector<Run> runs;
  // The source does not date its entries, so a run that differs from a stored one in its date
  // alone is the same observation.
  bool undated = false;
  // Its figures are so rounded that an earlier one may well be measured again. So if any is new, or
  // the user gave the date, each is the same observation only as its entrant's newest run.
  bool figures_recur = false;
  bool is_dated_by_user = false;
  std::vector<Record> projects;       // Besides those that the implementations bring.
  std::vector<Statement> statements;  // About these runs, or stored ones.
  // The statements are someone else's, so a retraction is taken only if a trusted key signed it.
  bool doubt_retractions = false;
  // The notes are this user's own word. So a run that was retracted, and comes again with other
  // labels, takes them and stands again. A bundle's notes must not undo a retraction.
  bool corrects_notes = false;
  // The operations' digests leave out what they compute, so the Writer reports any that is stored
  // under another title.
  bool doubts_operations = false;

  // Returns the list for any kind but implementations and runs.
  std::vector<Record>& RecordsOf(Kind kind);

  // Adds an artifact, and returns the reference that a run's spec makes to it.
  ArtifactReference Keep(std::string content);

  // Signs every run and statement. Each run's implementation must be in the batch, because the
  // signature covers the entrant's name.
  void Sign(const PrivateKey& key);
};

}  // namespace kerneldb
