// From a stored run to the job that measures it again.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/model/full_run.h"
#include "engine/job.h"
#include "engine/request.h"
#include "engine/rerun/stored_source.h"

namespace kerneldb::engine {

struct PlannedRerun {
  Job job;
  bool on_same_hardware = false;
  // A built-in implementation is run as this build has it, which may be another revision.
  bool is_built_in = false;
  bool has_same_source = true;
  std::vector<std::shared_ptr<StoredSource>> sources;  // On the disk while the job needs them.
};

class RerunPlanner {
 public:
  // `base` has what no run records: the Python, the choice of GPU, the limits. `problems` is a
  // folder of the user's own, whose files need no further trust.
  RerunPlanner(Request base, const std::optional<Path>& problems, bool trust_source);

  // Throws an Error that says why it cannot be run here. `problem` is the database's copy of the
  // file that ProblemDigest names.
  PlannedRerun Plan(const FullRun& stored, const std::optional<std::string>& problem);

 private:
  std::shared_ptr<const Operation> ChooseOperation(const FullRun& stored,
                                                   const std::optional<std::string>& problem,
                                                   Request& request, PlannedRerun& planned) const;
  void ChooseImplementation(const FullRun& stored, Request& request, PlannedRerun& planned) const;

  Request base_;
  bool trust_source_;
  std::string cpu_;  // As `results` names hardware.
  std::map<Digest, Path> problems_;
  std::map<Digest, std::shared_ptr<Device>> devices_;  // By environment.
};

}  // namespace kerneldb::engine
