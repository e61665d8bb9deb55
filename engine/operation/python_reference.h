// The reference of a problem that is written in Python, and the workloads that it is the oracle of.
#pragma once

#include <memory>
#include <optional>

#include "engine/operation/operation.h"
#include "engine/worker/client.h"

namespace kerneldb::engine {

inline constexpr double kReferenceSeconds = 1800;

// The process that runs a problem's own Model. No implementation's code enters it, and it works out
// a call's expected values only after that call, so a module has nothing to find.
//
// It speaks the workers' protocol, with other requests. Each names the `problem`, and all but the
// first its `parameters` and the inputs that are `stored`, as {name: [path, key]}. Constant weights
// are those that the Model starts out with when it is built from `weights_seed`. Each also has a
// `revision`, the digest of the problem's files, so that a workload built from an earlier text at
// the same path is not used again.
//
//   "do"        The request also has        The reply also has
//   constants   shrink                      constants: [{name, full, small, integer}]
//   describe    tolerance, most_bytes       inputs: [{name, shape, dtype, domain, weight}],
//                                           results: [{name, shape, dtype}], arguments, floors,
//                                           least_bytes, tolerance (if the file states one),
//                                           values, digests and broken constraints (of a
//                                           definition); or only needed_bytes
//   fill        seed, signed, into: BLOCK   signed: whether the Model can take such inputs
//               constants                   Those are filled, or else all the other inputs
//   expect      inputs, into: BLOCK
//   agree       inputs, outputs: BLOCK,     if all are within the tolerance, magnitudes: [{squares,
//               absolute, relative, of_rms, count, largest}], absolute_error, relative_error
//               rms_of_zeros
//   audit       inputs: BLOCK               error: that of the Model itself, from float64
//   study                                   seconds, needed_share
//
// It uses a BLOCK's twin on the GPU wherever it is given one.
class ReferenceProcess {
 public:
  ReferenceProcess(CommandLine command, bool is_on_gpu)
      : command_(std::move(command)), is_on_gpu_(is_on_gpu) {}

  // Returns the side of a block that it can use without a copy.
  Side SideOf(const TensorBlock& block) const {
    return is_on_gpu_ && block.twin() != nullptr ? Side::kDevice : Side::kHost;
  }
  // Brings a block's values to that side, and returns its BLOCK.
  Json Offer(const TensorBlock& block) const;

  // Python imports a file only once. So the process starts afresh if the next problem's `imports`,
  // which stand for the other files that it brings, are not the last one's.
  void MoveOnTo(const std::string& imports, double timeout_seconds);

  // Throws a Failure, an invalid_reference, and then starts afresh with the next request.
  Json Ask(Json request);

  // Asks with `into` set to memory laid out like `block`, and returns that memory's start. It
  // holds the answer until the next request.
  std::byte* AskInto(const TensorBlock& block, Json request, Json& reply);

 private:
  CommandLine command_;
  bool is_on_gpu_;
  std::string imports_;
  double timeout_seconds_ = 0;  // For each request.
  std::optional<Worker> process_;
  std::optional<Arena> scratch_;
};

// A file that the reference process reads by its path.
struct PythonProblem {
  PythonProblem(const Path& file, double seconds);

  const std::string& content() const { return files.front().content; }

  // Starts a request. Throws an Error if the files are no longer what the records will say.
  Json Request(const char* verb, const Sizes& sizes) const;
  // This is for planning, where a fault is an Error that names `place`.
  Json Ask(const Json& request, const std::string& place) const;

  Path path;
  std::vector<SourceFile> files;  // It, and those that it imports from its own folder.
  Digest digest;
  double timeout_seconds;
  std::shared_ptr<ReferenceProcess> reference;
};

// Runs the problem once, and returns the reply to `describe`. Throws an Error if it does not run,
// or would not fit in memory.
Json DescribeWorkload(const PythonProblem& problem, const Sizes& sizes, const Json& stored,
                      double tolerance, const std::string& place);

// Returns the workload that such a reply describes. Its tolerance is left to the caller.
Workload PythonWorkload(std::shared_ptr<const PythonProblem> problem, const Sizes& sizes,
                        const Json& facts, bool has_constant_weights, const std::string& place);

}  // namespace kerneldb::engine
