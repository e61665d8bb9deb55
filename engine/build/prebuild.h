// Compiles several implementations at once, ahead of their turns.
//
// What is compiled goes into the cache, where each finds it when its turn comes. So nothing is
// reported here: a kernel that does not compile is a result only then.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "engine/build/runnable.h"

namespace kerneldb::engine {

struct Prebuild {
  std::shared_ptr<Runnable> implementation;
  std::shared_ptr<Device> device;
  std::optional<double> timeout_seconds;
};

// Returns whether the text of a module may call a compiler as it loads.
bool MentionsExtensions(std::string_view python);
bool NeedsCompiler(const Identity& identity);

// Returns how many compilers there are cores and memory for.
int CompilersAtOnce();

// The implementations must all differ. It uses no GPU, and throws only Interrupted.
void BuildAtOnce(std::span<const Prebuild> builds);

}  // namespace kerneldb::engine
