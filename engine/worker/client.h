// The runner's side of a worker: the process that loads, calls and clocks one implementation.
//
// The protocol is lines of JSON: requests on the worker's descriptor 3, replies on 4. After each
// reply the worker sends SIGSTOP to its process group, so nothing of it runs while inputs change
// and outputs are checked. A reply repeats the request's "id", and has a "status" of "ok",
// "unsupported", "error", "compile_error", "out_of_memory" or "violation", with a "message" unless
// it is "ok", and perhaps "diagnostics": [{file, line, message}].
//
//   "do"         The request also has               The reply also has
//   idle         ms
//   load
//   set_up       threads, parameters: {name: value}, ns, warning (optional)
//                inputs, outputs: BLOCK,
//                arguments, fetch, weights_seed
//   call         count, cold, gated                 begin, end, ns, outputs: [{shape, dtype}],
//                                                   and on a GPU checksum, disturbance
//   advise                                          message (optional): why outputs may be wrong
//   profile      seconds                            calls, and addresses (see native/sampling.h)
//                                                   or lines: [{file, line, function, samples}]
//   plain_call   profiled                           outputs. Only a script has it: see script.h
//   tear_down
//
// A Python worker takes two more:
//
//   compile      (in place of load, and as the last request)
//   trace                                           operators: {name: calls}, custom_share
//
// A BLOCK is {path, bytes, used_bytes, tensors, fences: [offset]}, where a tensor is {name, dtype,
// shape, strides, offset, bytes, constant, in_place}: a file to map, shared. If it has a "twin",
// that is the handle of memory on the GPU, which is to be mapped instead. Every set_up is followed
// by a tear_down. "ns" is the time of all `count` calls, which may be 0; "begin" and "end" are
// CLOCK_MONOTONIC around everything that the worker did for the request. cuda/timer.h explains
// "gated", "checksum" and "disturbance".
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

#include "base/json.h"
#include "base/process.h"
#include "engine/tensor/tensors.h"
#include "engine/worker/disturbance.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {

// Returns the BLOCK of the protocol, for a process that is to use that side of it.
Json DescribeBlock(const TensorBlock& block, Side side);

// Returns the `set_up` request, for a worker that leaves its outputs in the tensors.
Json SetUpRequest(const Sizes& sizes, const std::string& arguments, const Tensors& tensors,
                  int threads, Side side);

struct CallOptions {
  int count = 1;
  bool cold = false;
  bool gated = true;
};

// One request to call the kernel, in nanoseconds of CLOCK_MONOTONIC.
struct CallTimes {
  int64_t resumed = 0;  // Our reading.
  int64_t begin = 0;    // The worker's.
  int64_t end = 0;      // The worker's.
  int64_t stopped = 0;  // Ours.
  double claimed = 0;   // How long the worker says that the calls took.
  int64_t queued = 0;   // How long its threads and ours were ready, but had no processor.
  int64_t running = 0;  // How long its main thread was on a processor.
  Disturbance disturbance = Disturbance::kNone;
  int64_t delayed = 0;  // The most of `queued` that fell on one of the threads that did the work.
};

// Nothing that a worker says is trusted, since it shares its process with the kernel. Every method
// throws a Failure if the implementation fails, after which the Worker is of no further use.
class Worker {
 public:
  // Does not wait for the process, which runs none of the implementation's code before Load.
  Worker(CommandLine command, const WorkerLimits& limits, bool keeps_outputs = false);

  // Waits for the process to start, and has it load the implementation. This comes first.
  void Load();
  // Instead, has a Python worker load it only to fill the cache of builds, with no GPU in sight.
  void CompileExtensions();
  // Returns the implementation's reason, if it declines. `tensors` must last until TearDown.
  // A worker for a GPU is given the `side` of the device, which it uses if the tensors have one.
  std::optional<std::string> SetUp(const Sizes& sizes, const std::string& arguments,
                                   const Tensors& tensors, int threads, Side side = Side::kHost);
  // For a worker that makes its own tensors.
  void SetUpAlone(const Sizes& sizes, int threads);
  CallTimes Call(const CallOptions& options);
  // A stopped worker's GPU goes on with what it was given. This is asked once a call's outputs have
  // been read, to make sure that they are those that the call left.
  void RequireOutputsUnchanged() const;
  // Lets the worker's other threads run for a while, outside any call.
  void Idle(int milliseconds);
  // After wrong outputs, returns the rule of kerneldb's that may have caused them, or "".
  std::string Advice();
  // Has a Python worker make one call under a profiler, and notes what ran in it.
  void Trace(Findings& findings);
  void TearDown();
  // Sends any other request, and returns its reply.
  Json Exchange(Json request);
  void SetTimeout(double seconds) { limits_.timeout_seconds = seconds; }

  // What the user should know about the latest set-up, or "".
  const std::string& warning() const { return warning_; }
  // What a request costs before any kernel is loaded.
  int64_t overhead_nanoseconds() const { return overhead_nanoseconds_; }
  bool has_outputs_fetched() const { return fetch_; }
  bool HasDied() const { return process_.HasEnded(); }
  // How long the worker says that the implementation's latest set-up took.
  double set_up_nanoseconds() const { return set_up_nanoseconds_; }
  pid_t process_id() const { return process_.id(); }
  std::string Log();
  int64_t PrivateBytes() const { return process_.PrivateBytes(); }

 private:
  void Resume(bool place_threads);
  std::string AwaitReply(double timeout_seconds);
  [[noreturn]] void ExplainDeath(const ProcessState& state, const std::string& last_words);
  void FetchOutputs(const Json& reply) const;

  WorkerLimits limits_;
  Pipe requests_;
  Pipe replies_;
  Process process_;
  std::mt19937_64 ids_{std::random_device()()};
  const Tensors* tensors_ = nullptr;
  Side side_ = Side::kHost;
  uint64_t checksum_ = 0;  // Of the outputs on the device, when the latest call's clock stopped.
  std::string warning_;
  double set_up_nanoseconds_ = 0;
  bool fetch_ = false;
  bool places_threads_ = false;
  bool loading_or_loaded_ = false;
  int64_t overhead_nanoseconds_ = 0;
  int64_t resumed_at_ = 0;
  int64_t stopped_at_ = 0;
};

}  // namespace kerneldb::engine
