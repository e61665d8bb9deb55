// Repositories as they were at one revision, for `run --against git:REV`.
//
// Each is copied to its own absolute path within a temporary folder, so that a relative path
// between any two files leads where it did. The danger is that an old kernel finds one of today's
// headers, and a regression in that header then passes as no change. So every search path is sent
// to the copy first, and today's files stand in only where git has none.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "engine/build/sources.h"

namespace kerneldb::engine {

class OldFiles {
 public:
  explicit OldFiles(std::string revision) : revision_(std::move(revision)) {}

  // Copies the repository that holds `file`, the first time. Returns the commit.
  const std::string& CheckOut(const Path& file);
  // Returns where the old version of a file or folder lies, if there is one.
  Path PlaceOf(const Path& path) const;

  // Returns a compiler's flags, made to look for headers in the copy before they look in today's
  // folders. That goes for the folders of $CPATH and its like too.
  std::vector<std::string> Redirect(const std::vector<std::string>& flags) const;
  // Returns the environment variables that do the same for Python's imports.
  std::map<std::string, std::string> Variables() const;

  // Git lacks generated headers, and those of submodules and of libraries. Copies in today's,
  // except one that could hide a namesake that `old` has found. Returns whether there were any.
  bool AddUntracked(const Identity& today, const Identity& old) const;
  // Returns a file that `old` takes from today's checkout, though the revision had another or none.
  std::optional<Path> NewerFileIn(const Identity& old) const;

 private:
  bool IsInCopy(const Path& path) const;
  // Whether today's index of a copied repository has the file, or one in the folder.
  bool IsTracked(const Path& path) const;

  std::string revision_;
  TemporaryFolder folder_;
  std::map<std::string, std::string> commits_;  // By repository.
};

}  // namespace kerneldb::engine
