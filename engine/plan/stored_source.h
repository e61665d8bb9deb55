// Source that comes out of a database may be anyone's, and running it gives it the user's account.
// So it reaches the disk only through this file, and only if the user has run it before or says so.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "db/model/record.h"

namespace kerneldb::engine {

// Adds to the list of what the user has run. That lies in their home and not in the database,
// which its sender could have edited. Flags count as source, because they can make a compiler run
// anything.
void RememberSource(std::span<const SourceFile> files, const std::string& flags);

// The files in a temporary folder, which none of their paths can leave.
class StoredSource {
 public:
  // Throws an Error unless the user has run these very files with these flags, or `trusted`.
  StoredSource(std::span<const SourceFile> files, const std::string& flags, bool trusted);

  const Path& main() const { return main_; }
  // These stand in for the -I flags that found its headers where they first were.
  const std::vector<std::string>& include_flags() const { return include_flags_; }

 private:
  TemporaryFolder folder_;
  Path main_;
  std::vector<std::string> include_flags_;
};

}  // namespace kerneldb::engine
