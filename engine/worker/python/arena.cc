// The native part of the Python worker, which loads it with ctypes.
#include <array>
#include <cerrno>
#include <optional>
#include <system_error>

#include "base/confinement.h"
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

extern "C" void KerneldbReportFatalSignals() { kerneldb::worker::ReportFatalSignals(); }

extern "C" void KerneldbConfine(const int* cpus, int count) {
  kerneldb::ConfineForGood({cpus, cpus + count});
}
