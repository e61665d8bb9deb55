// From the command line to a command, and from its errors to an exit status.
#pragma once

#include <string>
#include <vector>

#include "query/cli/command.h"

namespace kerneldb::query {

Exit Dispatch(std::vector<std::string> words);

}  // namespace kerneldb::query
