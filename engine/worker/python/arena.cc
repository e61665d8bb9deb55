// The native part of the Python worker, which loads it with ctypes.
#include <array>
#include <cerrno>
#include <optional>
#include <system_error>

#include "base/confinement.h"
#include "engine/tensor/draws.h"
#include "engine/worker/native/mapped_arena.h"

using kerneldb::worker::MappedArena;

// Replaces the role's last arena. It stays open: changing its protection around a call would add
// time that the runner's audit of the clock had to excuse. Null, with errno, on failure.
extern "C" void* KerneldbMapArena(int role, const char* path, int64_t bytes) {
  static std::array<std::optional<MappedArena>, 2> arenas;
  try {
    const MappedArena& arena = arenas[role].emplace(MappedArena::Role(role), path, bytes);
    arena.Open();
    return arena.data();
  } catch (const std::system_error& error) {
    errno = error.code().value();
    return nullptr;
  }
}

extern "C" void KerneldbReportFatalSignals() {
  kerneldb::worker::ReportFatalSignals(/*passes_faults_on=*/true);
}

// to[i] = (from[i] + shift) × a uniform draw from [low, high). PyTorch's generator is not
// vectorised, and would take longer over a small layer's weights than all the rest of a sample.
extern "C" void KerneldbScaleRandomly(float* to, const float* from, int64_t count, float shift,
                                      float low, float high, uint64_t seed) {
  using kerneldb::engine::BlockKey, kerneldb::engine::kKeyedBlock, kerneldb::engine::UnitUniform;
  for (int64_t first = 0; first < count; first += kKeyedBlock) {
    const uint64_t key = BlockKey(seed, first / kKeyedBlock);
    const int length = std::min(kKeyedBlock, count - first);
    for (int i = 0; i < length; ++i) {
      to[first + i] = (from[first + i] + shift) * (low + (high - low) * UnitUniform(key, i));
    }
  }
}

extern "C" void KerneldbConfine(const int* cpus, int count) {
  kerneldb::ConfineForGood({cpus, cpus + count});
}
