// The runner as a library: a request goes in, and results and records come out.
//
//   const Request request{.operations = {"mean-reduction"}, .kernels = {"mine.cc"}};
//   const Response response = Execute(request, {"kerneldb.sqlite"});
//
// Nothing here reads a command line or prints. A call leaves no process, thread, open file or
// tensor behind, and remembers nothing about the machine, so a program may make any number of them.
// Only a C++ problem's library stays loaded; operation/native.h says why, and what its crash does.
// An Evaluator does the same, but keeps what is slow to start from one request to the next.
//
// A kernel that fails is a result, and the other jobs go on. A request that cannot be carried out
// throws a UsageError or an Error, as a rule before the first job starts. The entrants of a
// workload are timed in one sitting, and runs are committed as each of its heats ends. So those
// that were finished before an error or an interrupt are kept.
#pragma once

#include <span>
#include <string>

#include "engine/plan/request.h"
#include "engine/plan/rerun.h"
#include "engine/recorder.h"
#include "engine/response.h"

namespace kerneldb::engine {

// Is told what happens as it happens, for a caller that cannot wait for the Response. Every method
// is called on the caller's own thread, and never while a kernel is being timed.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void Planning(const std::string& /*activity*/) {}
  virtual void Warn(const std::string& /*warning*/) {}
  virtual void Considered(std::span<const RerunOutlook> /*outlooks*/) {}
  // Planning is over, and the first of these jobs is about to start.
  virtual void Starting(std::span<const Job> /*jobs*/) {}
  // Another command is timing on the same cores or GPU, and this one starts when that ends.
  virtual void Waiting(const std::string& /*notice*/) {}
  // This is called at least once for every call of a kernel.
  virtual void Working(double /*fraction*/, const std::string& /*activity*/) {}
  // The result has no `run` yet. The job may be a baseline.
  virtual void Evaluated(const Job& /*job*/, const JobResult& /*result*/) {}
  // From now on, runs go to the side file.
  virtual void Diverted(const std::string& /*cause*/, const Path& /*side_file*/) {}
};

// Checks and times the request's kernels, and records each run. If the request is only to `check`,
// no database is opened.
Response Execute(const Request& request, const Destination& destination,
                 Observer&& observer = Observer());

// Carries out requests one after another. Between them it keeps PyTorch imported, problems loaded
// and devices open, so a small candidate takes a fraction of a second. Each implementation still
// has a process of its own. Since candidates often fail, a baseline is timed only if one passes,
// or if a campaign has none yet to be scored against.
class Evaluator {
 public:
  Evaluator();
  ~Evaluator();

  Response Execute(const Request& request, const Destination& destination,
                   Observer&& observer = Observer());

  // Compiles what these requests will need, side by side. It leaves any fault in them to Execute.
  void Build(std::span<const Request> requests);

 private:
  Resources resources_{.limits_problems = true};
  double cache_bytes_;
  double trimmed_at_ = Seconds();
};

// Measures stored runs again. Each gives a new run, and an attestation to the old one.
Response Rerun(const RerunRequest& request, const Destination& destination,
               Observer&& observer = Observer());

}  // namespace kerneldb::engine
