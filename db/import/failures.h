// What the message of another harness's failure says about its cause.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "db/import/importer.h"

namespace kerneldb {

// Returns kResourceExceeded or kTimeout if the message shows one, and else `otherwise`.
Status StatusOfError(std::string_view message, Status otherwise = Status::kRuntimeError);

// A machine without its GPU, or with a full disk, says nothing about a kernel. Returns the words of
// the message that show such a fault. A library's warning is not what stopped the program.
std::optional<std::string> MachineFaultIn(std::string_view message);

// If there is one, this counts the entry as skipped and returns true. `entry` names it.
bool SkipIfMachineFailed(std::string_view message, std::string_view entry, ImportSink& sink);

}  // namespace kerneldb
