// The user's list of what they have run themselves, and so may run again from a database. Flags
// count as source, because they too can make a compiler run anything.
#pragma once

#include <span>
#include <string>

#include "db/model/record.h"

namespace kerneldb::engine {

void RememberSource(std::span<const SourceFile> files, const std::string& flags);
bool IsRemembered(std::span<const SourceFile> files, const std::string& flags);

}  // namespace kerneldb::engine
