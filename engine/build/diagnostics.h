// Picks the errors out of what a compiler, an assembler, a linker or a crashing Python printed.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "db/model/findings.h"
#include "engine/build/sources.h"
#include "engine/worker/symbols.h"

namespace kerneldb::engine {

// Returns what one line of a log says is wrong. A quoted line of source says nothing, and nor does
// GCC's closing remark that the linker failed.
std::optional<std::string_view> ErrorIn(std::string_view line);

// Returns the first few. `files` are the user's, and `main` is where the first of them lies. An
// error in someone else's header is put at the user's line that led to it, and one that has no
// place at all, such as a linker's, in the main file without a line.
std::vector<Diagnostic> DiagnosticsIn(std::string_view log, const Path& main,
                                      std::span<const SourceFile> files);

// Takes a path from debugging information, and returns the record's name for that file if it is the
// user's own. Of a library that they built, any file is that is not the system's or kerneldb's.
std::optional<std::string> OwnFileAt(const std::string& path, const Identity& identity);

// Returns the innermost of the user's places among the frames of a crash, of a sanitizer's report,
// or of what Python printed of a fatal signal.
std::optional<SourcePlace> PlaceOfCrash(std::string_view log, const Identity& identity);

// Returns what Python calls the signal that ended it, such as "Segmentation fault".
std::optional<std::string> FatalPythonError(std::string_view log);

}  // namespace kerneldb::engine
