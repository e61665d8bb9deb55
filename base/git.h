// Asks git about the user's files.
//
// kerneldb works without git, so no question throws: where git is not installed, or a folder is in
// no repository, there is simply no answer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/time.h"

namespace kerneldb {

// Returns what `git ARGUMENTS` prints in `folder`, trimmed, or nothing if it fails. Paths among the
// arguments are never taken for patterns, and git takes no lock that would disturb the user's own.
std::optional<std::string> AskGit(const Path& folder, std::vector<std::string> arguments);

// Returns whether a folder above the file has a .git. That is far quicker than starting git.
bool IsInCheckout(const Path& file);

// Returns the date of the file's last commit, provided that the file is still as it was committed.
// It is safe in a stranger's repository: it asks nothing, such as `git status`, that would run a
// program that the repository's configuration names.
std::optional<Time> LastCommitTime(const Path& file);

// Writes the files that a repository had at a revision into `folder`, and returns the commit. The
// repository and its index are left alone. Throws an Error if it cannot.
std::string CopyRevision(const Path& repository, const std::string& revision, const Path& folder);

}  // namespace kerneldb
