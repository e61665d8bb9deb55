#include "engine/measure/known_answer.h"

#include <algorithm>

#include "base/machine.h"
#include "engine/worker/client.h"

namespace kerneldb::engine {
namespace {

// Returns whether it wrote the outputs.
bool RunOnce(Runnable& kernel, const Workload& workload, const Tensors& tensors) try {
  constexpr double kTimeoutSeconds = 600;
  const std::shared_ptr<Device> cpu = OpenCpu(std::nullopt);
  Worker worker(kernel.Build(*cpu).worker, WorkerLimits::WithFreeMemory(kTimeoutSeconds));
  worker.Load();
  if (worker.SetUp(workload.sizes, workload.arguments, tensors, cpu->threads())) return false;
  tensors.PoisonOutputs();
  worker.Call({});
  worker.TearDown();
  return !tensors.FindNans();
} catch (const Failure&) {
  return false;
}

}  // namespace

std::unique_ptr<KnownAnswer> KnownAnswer::Keep(const Job& job, const Tensors& tensors,
                                               uint64_t seed) {
  const TensorBlock& outputs = tensors.outputs();
  if (4 * std::ssize(outputs.arena.bytes()) > CurrentLimits().free_bytes) return nullptr;
  std::unique_ptr<KnownAnswer> answer(new KnownAnswer(*job.workload, seed));
  outputs.BringTo(Side::kHost);
  std::ranges::copy(outputs.arena.bytes(), answer->block_.arena.bytes().data());
  return answer;
}

std::unique_ptr<KnownAnswer> KnownAnswer::FromBuiltIn(const Job& job, const Tensors& tensors,
                                                      uint64_t seed) {
  const std::optional<Path> folder = job.operation->BuiltInFolder();
  if (!folder) return nullptr;
  Runnables kernels = BuiltInImplementations(*folder);
  std::ranges::reverse(kernels);  // The tuned one is quicker than the baseline.
  for (const auto& kernel : kernels) {
    if (kernel->device_kind() != "cpu" ||
        kernel->identity().entrant == job.implementation->identity().entrant) {
      continue;
    }
    std::unique_ptr<KnownAnswer> answer = Keep(job, tensors, seed);
    if (!answer) return nullptr;
    const bool has_run = RunOnce(*kernel, *job.workload, tensors);
    tensors.outputs().BringTo(Side::kHost);
    std::ranges::swap_ranges(tensors.outputs().arena.bytes(), answer->block_.arena.bytes());
    tensors.outputs().NoteWrittenOn(Side::kHost);
    if (has_run) return answer;
  }
  return nullptr;
}

}  // namespace kerneldb::engine
