#include "engine/build/prebuild.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/machine.h"
#include "engine/worker/client.h"

namespace kerneldb::engine {
namespace {

constexpr int64_t kCompilerBytes = 3'000'000'000;  // nvcc, on PyTorch's headers.

void BuildQuietly(const Prebuild& build) try {
  const Runnable::Built built = build.implementation->Build(*build.device);
  if (build.implementation->identity().language != "python") return;
  CommandLine command = built.worker;
  command.cpus.clear();
  Worker(command, {build.timeout_seconds.value_or(built.timeout_seconds.value()), kCompilerBytes})
      .CompileExtensions();
} catch (const Failure&) {  // NOLINT(bugprone-empty-catch)
} catch (const Error&) {    // NOLINT(bugprone-empty-catch)
}

}  // namespace

bool MentionsExtensions(std::string_view python) {
  return python.find("cpp_extension") != python.npos;
}

bool NeedsCompiler(const Identity& identity) {
  if (!identity.main || identity.is_binary) return false;
  return identity.language != "python" ||
         std::ranges::any_of(identity.files, MentionsExtensions, &SourceFile::content);
}

int CompilersAtOnce() {
  const Limits limits = CurrentLimits();
  return std::clamp<int64_t>(limits.free_bytes / kCompilerBytes, 1, limits.cores);
}

void BuildAtOnce(std::span<const Prebuild> builds) {
  std::atomic<size_t> next = 0;
  ParallelFor(std::min<int64_t>(builds.size(), CompilersAtOnce()), [&](int64_t /*thread*/) {
    for (size_t i = next++; i < builds.size(); i = next++) BuildQuietly(builds[i]);
  });
}

}  // namespace kerneldb::engine
