#include "engine/measure/plain_check.h"

#include <fmt/core.h>

#include <list>

#include "base/text.h"
#include "engine/worker/script.h"

namespace kerneldb::engine {
namespace {

constexpr double kSanitizerSeconds = 1800;

struct PlainCall {
  Workload workload;
  const Tensors& tensors;
  uint64_t seed;
  std::string place;
};

ProcessState RunTool(const Job& job, const Script& script, const CommandLine& worker,
                     std::string& log) {
  if (!job.tool.empty()) return RunInForeground(script.Under(job.tool, worker));
  const std::vector<std::string> sanitizer = {"compute-sanitizer", "--print-limit=3",
                                              "--show-backtrace=device",
                                              fmt::format("--error-exitcode={}", kSanitizerStatus)};
  const Completion done =
      RunToEnd(script.Under(sanitizer, worker), job.timeout_seconds.value_or(kSanitizerSeconds));
  log += done.output;
  if (done.output.find("Device not supported") != std::string::npos) {
    throw MachineError("compute-sanitizer does not support this GPU, or this kind of container");
  }
  if (done.state.Succeeded()) return done.state;
  throw FailureOfDeath(done.state, {job.timeout_seconds.value_or(kSanitizerSeconds)}, done.output);
}

void JudgeCall(const Job& job, const PlainCall& call, Evaluation& evaluation) {
  constexpr Effort kEffort = {
      .seconds = kQuickWholeSeconds, .whole_within = kLongestWholeSeconds, .edges = true};
  if (const auto place = call.tensors.FindStrayWrite()) {
    throw Failure{Status::kPolicyViolation, "wrote out of bounds, " + *place};
  }
  Judge judge(*job.operation, call.workload, job.protocol);
  std::optional<std::string> fault = judge.FindFault(call.tensors, call.seed, kEffort);
  if (!fault && !IsDerived(PatternOf(call.seed)) && !judge.has_compared_latest_whole()) {
    fault = judge.FindNans(call.tensors);
  }
  evaluation.correctness = judge.correctness();
  if (!fault) return;
  throw Failure{
      .status = Status::kIncorrectNumerical, .message = *fault, .mismatch = judge.mismatch()};
}

void CheckCalls(const Job& job, const std::list<PlainCall>& calls, Evaluation& evaluation) {
  const Runnable::Built built = job.implementation->Build(*job.device);
  evaluation.log = built.log;
  Script script;
  for (const auto& [workload, tensors, seed, place] : calls) {
    DrawInputs(workload, tensors, seed);
    tensors.PoisonOutputs();
    script.Add(workload.sizes, workload.arguments, tensors, job.device->threads(), 1);
  }
  const ProcessState end = RunTool(job, script, built.worker, evaluation.log);
  for (size_t number = 0; const PlainCall& call : calls) {
    try {
      evaluation.unsupported = script.OutcomeOf(number++);
      if (!evaluation.unsupported) JudgeCall(job, call, evaluation);
    } catch (Failure& failure) {
      failure.message += fmt::format(" (in {})", call.place);
      throw;
    }
  }
  if (end.Succeeded()) return;
  throw Failure{Status::kRuntimeError,
                fmt::format("its outputs are right, but {} ended with {} {}", job.tool.front(),
                            end.kind == ProcessState::kExited ? "status" : "signal", end.number)};
}

}  // namespace

Evaluation CheckUnderTool(const Job& job, SharedTensors& tensors) {
  tensors.MoveOnTo(job);
  const auto seed_for = [&](Pattern pattern) {
    return job.seed.value_or(WithConstants(
        SeedFor(pattern, std::mt19937_64(std::random_device()())()), tensors.constants_key()));
  };
  std::list<PlainCall> calls;
  std::optional<Tensors> small_tensors;
  if (job.HasSmallCase()) {
    const Workload small = SmallCase(*job.operation, job.workload->sizes);
    small_tensors.emplace(small.inputs, small.outputs, Layout::kAligned, job.device->Allocator());
    calls.push_back(
        {small, *small_tensors, seed_for(Pattern::kCheck), job.PlaceOfSmallCase(small)});
  }
  calls.push_back({*job.workload, tensors.Get(), seed_for(Pattern::kTimed), job.PlaceOfWorkload()});

  Evaluation evaluation;
  try {
    CheckCalls(job, calls, evaluation);
  } catch (const Failure& failure) {
    evaluation.unsupported.reset();
    evaluation.log += failure.log;
    NoteFailure(job, failure, kCheckStage, evaluation);
  }
  return evaluation;
}

}  // namespace kerneldb::engine
