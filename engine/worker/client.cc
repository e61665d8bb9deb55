#include "engine/worker/client.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "base/time.h"
#include "db/model/codec.h"
#include "engine/worker/failure.h"
#include "engine/worker/inspection.h"
#include "engine/worker/placement.h"
#include "engine/worker/symbols.h"

namespace kerneldb::engine {
namespace {

constexpr double kStartTimeoutSeconds = 120;
constexpr int kPipeBytes = 1 << 20;

CommandLine WithPipes(CommandLine command, const Pipe& requests, const Pipe& replies) {
  command.descriptors = {requests.reader.get(), replies.writer.get()};
  return command;
}

Disturbance ReadDisturbance(const Json& number) {
  if (number.is_null()) return Disturbance::kNone;
  if (!number.is_number_unsigned() || number > Disturbance::kThrottled) throw Meddling();
  return number;
}

std::string ReadAvailable(int descriptor) {
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t count;
       text.size() < kPipeBytes && (count = read(descriptor, block.data(), block.size())) > 0;) {
    text.append(block.data(), count);
  }
  return text;
}

}  // namespace

Json DescribeBlock(const TensorBlock& block, Side side) {
  Json tensors = Json::array(), fences = Json::array();
  for (const HostTensor& tensor : block.tensors) {
    if (block.layout == Layout::kFenced) fences.push_back(tensor.offset + tensor.Bytes());
    tensors.push_back(
        {{"name", tensor.name},
         {"dtype", DTypeName(tensor.dtype)},
         {"shape", tensor.shape},
         {"strides", tensor.strides.empty() ? DenseStrides(tensor.shape) : tensor.strides},
         {"offset", tensor.offset},
         {"bytes", tensor.Bytes()},
         {"constant", tensor.is_constant},
         {"in_place", tensor.is_in_place}});
  }
  Json description = {{"path", block.arena.Path()},
                      {"bytes", block.arena.bytes().size()},
                      {"used_bytes", block.UsedBytes()},
                      {"tensors", tensors},
                      {"fences", fences}};
  if (side == Side::kDevice) description["twin"] = block.twin()->Handle();
  return description;
}

Json SetUpRequest(const Sizes& sizes, const std::string& arguments, const Tensors& tensors,
                  int threads, Side side) {
  return {{"do", "set_up"},
          {"threads", threads},
          {"parameters", sizes.values},
          {"arguments", arguments},
          {"fetch", false},
          {"weights_seed", OrNull(tensors.constants_seed)},
          {"inputs", DescribeBlock(tensors.inputs(), side)},
          {"outputs", DescribeBlock(tensors.outputs(), side)}};
}

Worker::Worker(CommandLine command, const WorkerLimits& limits, bool keeps_outputs)
    : limits_(limits),
      process_(WithPipes(std::move(command), requests_, replies_), limits.memory_bytes),
      fetch_(keeps_outputs) {
  // The worker is stopped while we write and read, so neither may block.
  for (const int end : {requests_.writer.get(), replies_.reader.get()}) {
    fcntl(end, F_SETFL, O_NONBLOCK);
    fcntl(end, F_SETPIPE_SZ, kPipeBytes);
  }
  process_.StopWhenReadable(replies_.reader.get());
}

void Worker::Load() {
  std::array<int64_t, 5> costs;
  for (int64_t& cost : costs) {
    Idle(0);
    cost = stopped_at_ - resumed_at_;
  }
  overhead_nanoseconds_ = std::ranges::min(costs);
  fetch_ = fetch_ && CanFetchFrom(process_.id());
  loading_or_loaded_ = true;
  Exchange({{"do", "load"}});
}

void Worker::CompileExtensions() {
  loading_or_loaded_ = true;
  Exchange({{"do", "compile"}});
}

void Worker::SetUpAlone(const Sizes& sizes, int threads) {
  places_threads_ = threads > 1;
  Exchange({{"do", "set_up"}, {"threads", threads}, {"parameters", sizes.values}});
}

std::optional<std::string> Worker::SetUp(const Sizes& sizes, const std::string& arguments,
                                         const Tensors& tensors, int threads, Side side) {
  tensors_ = &tensors;
  side_ = tensors.inputs().twin() != nullptr ? side : Side::kHost;
  places_threads_ = threads > 1;
  if (tensors.constants_seed) tensors.inputs().BringTo(side_);
  Json request = SetUpRequest(sizes, arguments, tensors, threads, side_);
  request["fetch"] = fetch_;
  Json reply = Exchange(request);
  set_up_nanoseconds_ = reply["ns"].is_number_unsigned() ? reply["ns"].get<double>() : 0;
  warning_ = reply["warning"].is_string() ? reply["warning"].get<std::string>() : "";
  if (reply["status"] == "ok") return std::nullopt;
  TearDown();
  return reply.value("message", "");
}

CallTimes Worker::Call(const CallOptions& options) {
  const TensorBlock &inputs = tensors_->inputs(), &outputs = tensors_->outputs();
  inputs.BringTo(side_);
  outputs.EditOn(side_);
  // Unlike the host's memory, a GPU's cannot be sealed against writing.
  const uint64_t inputs_hash = side_ == Side::kDevice ? inputs.Hash() : 0;

  const SchedulerTimes before(process_.id());
  Json reply = Exchange(
      {{"do", "call"}, {"count", options.count}, {"cold", options.cold}, {"gated", options.gated}});
  for (const char* field : {"begin", "end", "ns"}) {
    if (!reply.contains(field) || !reply[field].is_number()) throw Meddling();
  }
  const SchedulerTimes after(process_.id());
  const CallTimes times = {.resumed = resumed_at_,
                           .begin = reply["begin"],
                           .end = reply["end"],
                           .stopped = stopped_at_,
                           .claimed = reply["ns"],
                           .queued = after.QueuedSince(before),
                           .running = after.RunningSince(before),
                           .disturbance = ReadDisturbance(reply["disturbance"]),
                           .delayed = after.DelayedSince(before)};
  if (fetch_) {
    FetchOutputs(reply);
    Idle(0);
  }
  if (side_ == Side::kDevice) {
    if (!reply["checksum"].is_number_unsigned()) throw Meddling();
    checksum_ = reply["checksum"];
    RequireOutputsUnchanged();
    if (inputs.Hash() != inputs_hash) throw Failure{Status::kPolicyViolation, kWroteInput};
  }
  return times;
}

void Worker::RequireOutputsUnchanged() const {
  if (side_ == Side::kHost) return;
  tensors_->outputs().BringTo(Side::kDevice);
  if (tensors_->outputs().Hash() != checksum_) {
    throw Failure{Status::kPolicyViolation, kLeftWorkRunning};
  }
}

std::string Worker::Log() { return WithFramesNamed(process_.Log()); }

void Worker::Idle(int milliseconds) { Exchange({{"do", "idle"}, {"ms", milliseconds}}); }

std::string Worker::Advice() { return Exchange({{"do", "advise"}})["message"]; }

void Worker::Trace(Findings& findings) {
  const Json reply = Exchange({{"do", "trace"}});
  try {
    Decoder json(reply, UnknownMembers::kIgnore);
    json("operators", findings.operators);
    json("custom_share", findings.custom_share);
  } catch (const Error&) {
    throw Meddling();
  }
  std::erase_if(findings.operators, [](const auto& each) { return each.second < 1; });
  if (auto& share = findings.custom_share) share = std::clamp(*share, 0.0, 1.0);
}

void Worker::TearDown() {
  Exchange({{"do", "tear_down"}});
  tensors_ = nullptr;
}

Json Worker::Exchange(Json request) {
  request["id"] = ids_() >> 11;
  const std::string line = CompactJson(request) + '\n';
  Resume(places_threads_ && request["do"] == "call");
  if (write(requests_.writer.get(), line.data(), line.size()) != std::ssize(line)) {
    throw Error("a workload with this many tensors does not fit in a pipe to the worker");
  }
  // Anything but one reply to this request fails to parse, or has another id.
  Json reply =
      TryParseJson(AwaitReply(loading_or_loaded_ ? limits_.timeout_seconds : kStartTimeoutSeconds));
  if (!reply.is_object() || reply["id"] != request["id"]) throw Meddling();
  RequireGoodReply(request, reply, tensors_);
  return reply;
}

// This comes before the request is written, so that no call can start on pinned threads.
void Worker::Resume(bool place_threads) {
  std::optional<ThreadPlacement> placement;
  if (place_threads) placement.emplace(process_.id());
  resumed_at_ = Nanoseconds();
  // A new worker is running already.
  if (stopped_at_ != 0) process_.Signal(SIGCONT);
}

std::string Worker::AwaitReply(double timeout_seconds) {
  for (double left = timeout_seconds;; left -= 0.01) {
    const ProcessState state = process_.Wait(left);
    stopped_at_ = Nanoseconds();
    std::string text = ReadAvailable(replies_.reader.get());
    if (state.kind != ProcessState::kStopped) ExplainDeath(state, text);
    // The stop can overtake a fault in another thread, before or after its report.
    if (text.find("{\"fault\"") != std::string::npos) ExplainDeath(state, text);
    if (!text.empty()) return text;
    // Something else stopped it, such as a scheduler that is suspending the job.
    if (left < 0) ExplainDeath({ProcessState::kTimedOut}, "");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    process_.Signal(SIGCONT);
  }
}

void Worker::ExplainDeath(const ProcessState& state, const std::string& last_words) {
  for (const std::string& line : Split(last_words, '\n')) {
    Json words = TryParseJson(line);
    if (!words.is_object()) continue;
    if (words["interrupted"] == state.number) throw Interrupted{state.number};
    if (words["offset"].is_number() && tensors_ != nullptr) throw FailureOfFault(words, *tensors_);
  }
  if (!loading_or_loaded_) throw MachineError("the worker did not start: {}", Trim(Log()));
  throw FailureOfDeath(state, limits_, process_.Log());
}

void Worker::FetchOutputs(const Json& reply) const {
  const std::vector<HostTensor>& outputs = tensors_->outputs().tensors;
  try {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Json& given = reply.at("outputs").at(i);
      if (Fetch(process_.id(), given.at("address"), given.at("strides").get<Shape>(), outputs[i])) {
        continue;
      }
      throw Failure{Status::kRuntimeError, outputs[i].name + " has no values in the CPU's memory"};
    }
  } catch (const Json::exception&) {
    throw Meddling();
  }
}

}  // namespace kerneldb::engine
