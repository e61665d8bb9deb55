// The text of --help.
#pragma once

#include <string>

#include "query/cli/command.h"

namespace kerneldb::query {

std::string ProgramHelp();
std::string CommandHelp(const Command& command);

}  // namespace kerneldb::query
