// From stored runs to the jobs that measure them again, and from what those find to attestations.
//
// A run's records say all that is needed to repeat it, so a Request is rebuilt from them and
// planned like any other. A database may be a stranger's, so no source in it is executed unless the
// user has run that very source before, or vouches for it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/model/batch.h"
#include "db/store/results.h"
#include "engine/plan/plan.h"
#include "engine/plan/stored_source.h"

namespace kerneldb::engine {

struct RerunRequest {
  std::vector<std::string> runs;  // As store::FindRun takes them.
  bool stale = false;             // In place of `runs`: every run that is ranked and stale.
  Filter filter;                  // Narrows either.
  bool dry_run = false;           // Only say what could be run.

  // A folder of the user's own KernelBench problems, whose files need no further trust. For a
  // trace, it is the data set that has its safetensors.
  std::optional<Path> problems;
  bool trust_source = false;

  // No run records these.
  std::optional<std::string> host;
  std::optional<std::string> device;
  std::optional<std::string> python;
  std::optional<double> timeout_seconds;
};

// Whether a stored run can be measured here, and what that would mean.
struct RerunOutlook {
  store::Result original;
  std::optional<std::string> obstacle;  // Why it cannot. The rest is then not set.
  // On other hardware a rerun only adds a note, and refreshes nothing.
  bool on_same_hardware = false;
  // A revision that has since been replaced is run as a trial, lest it displace its successor.
  bool trial = false;
  std::optional<std::string> host;
};

struct PlannedRerun {
  RerunOutlook outlook;
  Job job;
  std::optional<std::string> campaign;
  // A built-in implementation is run as this build has it, which may be another revision.
  bool is_built_in = false;
  bool has_same_source = true;
  std::vector<std::shared_ptr<StoredSource>> sources;  // On the disk while the job needs them.
};

// Returns one for each run that the request names. A run that cannot be repeated is no error: its
// outlook has the reason. The jobs of runs that were ranked together can share a sitting.
std::vector<PlannedRerun> PlanReruns(const RerunRequest& request, const store::Database& database,
                                     Planner& planner);

// Returns `job` with the implementation of a stored run of its operation in place of its own.
// `request` says how that is run, and whether its source is trusted. Throws an Error if it cannot.
PlannedRerun PlanRerunInPlaceOf(const Job& job, const store::Result& original, Request request,
                                const store::Database& database, Planner& planner);

// Makes the batch's completed run a rerun of the old one, and adds its attestation to that.
void Attest(const PlannedRerun& rerun, Batch& batch);

}  // namespace kerneldb::engine
