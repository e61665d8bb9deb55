// The process that runs a Python problem's own Model. No implementation's code enters it, and it
// works out a call's expected values only after that call, so a module has nothing to find.
//
// It speaks the workers' protocol, with other requests. Each names the `problem`, and all but the
// first its `parameters`.
//
//   "do"        The request also has        The reply also has
//   constants   shrink                      constants: [{name, full, small, integer}]
//   describe    tolerance, most_bytes       inputs: [{name, shape, dtype}], results: the same,
//                                           arguments, least_bytes, floors; or only needed_bytes
//   fill        seed, signed, into: BLOCK   signed: whether the Model can take such inputs
//   expect      signed, inputs, into: BLOCK rms of each output, if signed
#pragma once

#include <memory>
#include <optional>

#include "engine/implementation/worker.h"
#include "engine/torch/python.h"

namespace kerneldb::engine {

class Reference {
 public:
  // Problems share one, because importing PyTorch takes seconds.
  static std::shared_ptr<Reference> Shared(const TorchOptions& options);
  explicit Reference(Command command) : command_(std::move(command)) {}

  // Throws a Failure, an invalid_reference, and then starts afresh with the next request.
  Json Ask(Json request);

  // Asks with `into` set to memory laid out like `block`, and returns that memory's start. It
  // holds the answer until the next request.
  const std::byte* AskInto(const TensorBlock& block, Json request, Json& reply);

 private:
  Command command_;
  std::optional<Worker> process_;
  std::optional<Arena> scratch_;
};

}  // namespace kerneldb::engine
