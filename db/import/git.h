// What git knows about a file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "db/model/time.h"

namespace kerneldb {

// What `git ARGUMENTS` prints in `folder`, trimmed. Nothing if it fails, or git is not installed.
std::optional<std::string> AskGit(const std::filesystem::path& folder,
                                  std::vector<std::string> arguments);

// Nothing unless the file is committed as it is now.
std::optional<Time> LastCommitTime(const std::filesystem::path& file);

}  // namespace kerneldb
