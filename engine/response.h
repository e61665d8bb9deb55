// What the runner gives back, and the form in which that passes between processes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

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

}  // namespace kerneldb::engine
