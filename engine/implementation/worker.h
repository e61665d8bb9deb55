// The runner's side of a worker: the process that loads, calls and clocks one implementation.
//
// The protocol is lines of JSON: requests on the worker's descriptor 3, replies on 4. After each
// reply the worker sends SIGSTOP to its process group, so nothing of it runs while inputs change
// and outputs are checked. A reply repeats the request's "id", and has a "status" of "ok",
// "unsupported", "error", "compile_error", "out_of_memory" or "violation", with a "message" unless
// it is "ok".
//
//   "do"         The request also has               The reply also has
//   idle         ms
//   load
//   set_up       threads, parameters: {name: value},
//                inputs, outputs: BLOCK,
//                arguments, fetch
//   call         count, cold                        begin, end, ns, discard (optional),
//                                                   outputs: [{shape, dtype}]
//   tear_down
//
// A BLOCK is {path, bytes, tensors: [{name, dtype, shape, offset}]}: a file to map, shared. Every
// set_up is followed by a tear_down. "ns" is the time of all `count` calls, which may be 0; "begin"
// and "end" are CLOCK_MONOTONIC around everything that the worker did for the request.
//
// With "fetch", the worker leaves its outputs where they are, and adds each one's "address" and
// "strides" to a call's reply. They must last until the `idle` that follows every call.
//
// A dying worker may instead write {"fault": "inputs" or "outputs", "offset", "in_call"} for a bad
// access near a block, or {"interrupted": signal} if another process ended it.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>

#include "db/model/json.h"
#include "engine/implementation/diagnosis.h"
#include "engine/operation/operation.h"
#include "engine/system/process.h"
#include "engine/tensor/tensors.h"
#include "engine/timing/audit.h"

namespace kerneldb::engine {

Json DescribeBlock(const TensorBlock& block);

// Every method throws a Failure if the implementation fails.
class Worker {
 public:
  Worker(Command command, const WorkerLimits& limits, bool keeps_outputs = false);

  void Load();
  // Returns the implementation's reason, if it declines. `tensors` must last until TearDown.
  std::optional<std::string> SetUp(const Workload& workload, const Tensors& tensors, int threads);
  CallTimes Call(int count, bool cold);
  // Lets the worker's other threads run for a while, outside any call.
  void Idle(int milliseconds);
  void TearDown();
  // Any other request.
  Json Exchange(Json request);

  // What a request costs before any kernel is loaded.
  int64_t overhead_nanoseconds() const { return overhead_nanoseconds_; }
  bool has_outputs_fetched() const { return fetch_; }
  std::string Log() { return process_.Log(); }

 private:
  std::string AwaitReply(double timeout_seconds);
  [[noreturn]] void ExplainDeath(const ProcessState& state, const std::string& last_words);
  void FetchOutputs(const Json& reply) const;

  const WorkerLimits limits_;
  Pipe requests_;
  Pipe replies_;
  Process process_;
  std::mt19937_64 ids_{std::random_device()()};
  const Tensors* tensors_ = nullptr;
  bool fetch_ = false;
  bool loading_or_loaded_ = false;
  int64_t overhead_nanoseconds_ = 0;
  int64_t resumed_at_ = 0;
  int64_t stopped_at_ = 0;
};

}  // namespace kerneldb::engine
