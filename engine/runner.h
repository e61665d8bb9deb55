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

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/plan/request.h"
#include "engine/plan/rerun.h"
#include "engine/recorder.h"

namespace kerneldb::engine {

// What became of one implementation on one workload.
struct JobResult {
  std::string operation;
  std::string sizes;  // All of them: "batch_size=4 dim1=64 dim2=40".
  std::string swept;  // Those that tell its workload from the request's others: "dim1=64".
  std::string entrant;
  int64_t position = 0;  // Its job's, among those of the request.

  // The implementation declined the workload, for this reason. There is no run then.
  std::optional<std::string> unsupported;
  Status status = Status::kPassed;
  std::string message;  // Why it failed.
  std::string log;      // What its compiler and its worker printed.
  Findings findings;
  std::optional<double> maximum_absolute_error;
  std::optional<double> maximum_relative_error;

  // A check has none of the rest.
  std::optional<std::string> warning;  // Why the timing is noisy, and the remedy.
  std::optional<double> roofline_fraction;
  std::optional<store::Result> run;       // As it is ranked once all the jobs are done.
  std::optional<store::Result> baseline;  // The run that `against` set it against.
  // A rerun names the run that it repeated, and the type of its attestation to that.
  std::optional<Digest> rerun_of;
  std::optional<std::string> attestation;
};

struct Response {
  std::vector<JobResult> results;     // In the order of the jobs that were asked for.
  int64_t resumed = 0;                // How many jobs were skipped, being on record already.
  std::vector<std::string> warnings;  // Each cause of noise is among them once.
  // The database could not take some of the runs, so they are in this file, to be merged.
  std::optional<Path> side_file;
  // This signal ended the work early. It is noted only in a program that has called
  // CatchInterrupts.
  std::optional<int> interrupted_by;
  std::vector<RerunOutlook> outlooks;  // Only a rerun has these.
};

// The members have the names above, and a `run` has the columns of the `results` view.
std::string ToJson(const Response& response);

// Returns as one the responses of processes that divided a request's work, which were written by
// ToJson. Their runs are read from the destination again, with the ranks that they have now.
Response JoinResponses(std::span<const std::string> responses, const Destination& destination);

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
// has a process of its own. Since candidates often fail, a baseline is timed only if one passes.
class Evaluator {
 public:
  ~Evaluator();

  Response Execute(const Request& request, const Destination& destination,
                   Observer&& observer = Observer());

  // Compiles what these requests will need, side by side. It leaves any fault in them to Execute.
  void Build(std::span<const Request> requests);

 private:
  Resources resources_;
  double trimmed_at_ = Seconds();
};

// Measures stored runs again. Each gives a new run, and an attestation to the old one.
Response Rerun(const RerunRequest& request, const Destination& destination,
               Observer&& observer = Observer());

}  // namespace kerneldb::engine
