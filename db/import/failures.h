// What the message of another harness's failure says about its cause.
#pragma once

#include <string_view>

#include "db/import/importer.h"

namespace kerneldb {

// Returns kResourceExceeded or kTimeout if the message shows one, and else `otherwise`.
Status StatusOfError(std::string_view message, Status otherwise = Status::kRuntimeError);

// A machine without its GPU, or with a full disk, says nothing about a kernel. If the message shows
// such a fault, this counts the entry as skipped and returns true. `entry` names it.
bool SkipIfMachineFailed(std::string_view message, std::string_view entry, ImportSink& sink);

}  // namespace kerneldb
