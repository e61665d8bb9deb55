// Operations that are KernelBench-style files, with Model, get_inputs and get_init_inputs.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/containers.h"
#include "engine/operation/operation.h"
#include "engine/worker/client.h"
#include "engine/worker/interpreter.h"

namespace kerneldb::engine {

// The process that runs a problem's own Model. No implementation's code enters it, and it works out
// a call's expected values only after that call, so a module has nothing to find.
//
// It speaks the workers' protocol, with other requests. Each names the `problem`, and all but the
// first its `parameters`. Each also has a `revision`, the digest of the problem's files, so that a
// workload built from an earlier text at the same path is not used again.
//
//   "do"        The request also has        The reply also has
//   constants   shrink                      constants: [{name, full, small, integer}]
//   describe    tolerance, most_bytes       inputs: [{name, shape, dtype, domain}], results: the
//                                           same, arguments, least_bytes, floors, tolerance (if
//                                           the file states one); or only needed_bytes
//   fill        seed, signed, into: BLOCK   signed: whether the Model can take such inputs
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

// Loads problems, and remembers them for as long as their files stay the same. Those with the same
// setup share a ReferenceProcess, which ends with the last of their operations.
class PythonProblems {
 public:
  // An operation's parameters are its file's constants. Their small values have to be searched for,
  // which is done only if `find_small`. Without `level`, a folder named like "level2" gives it.
  // Throws an Error if the problem does not run.
  std::shared_ptr<const Operation> Load(const Path& file, const TorchSetup& setup, bool find_small,
                                        std::optional<int64_t> level);

 private:
  // Both are kept by the text of all that they were made from.
  std::map<std::string, std::weak_ptr<ReferenceProcess>> processes_;
  Memo<std::string, std::shared_ptr<const Operation>, 1024> operations_;
};

}  // namespace kerneldb::engine
