// Turns the addresses that a worker reports into functions and lines, with binutils' addr2line.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace kerneldb::engine {

// An instruction, by what the dynamic linker knows of it.
struct CodeAddress {
  Path library;
  uint64_t offset = 0;
  std::string symbol;  // The exported one that has it, mangled. It may be empty.
};

struct SourcePlace {
  std::string function;
  std::string file;  // Without a line, it is the name of the library.
  std::optional<int64_t> line;
};

// Returns at least one place for each address. Where functions were inlined there are several, the
// innermost first. The system's libraries are not searched for lines, which could take seconds.
std::vector<std::vector<SourcePlace>> PlacesOf(std::span<const CodeAddress> addresses);

// Rewrites the frames of a crashed worker's log as a sanitizer prints its own:
// "    #0 in tail(float*) /src/crash.cc:4". It leaves out kerneldb's own frames, from a sanitizer's
// report too, and that report's map of shadow bytes.
std::string WithFramesNamed(const std::string& log);

}  // namespace kerneldb::engine
