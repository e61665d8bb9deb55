// Source that comes out of a database, and so may be anyone's. This is its only way to the disk.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "db/model/record.h"
#include "engine/system/files.h"
#include "engine/system/folders.h"

namespace kerneldb::engine {

class StoredSource {
 public:
  // Throws an Error unless the user has run these very files with these flags, or `trusted`.
  StoredSource(std::span<const SourceFile> files, const std::string& flags, bool trusted);

  const Path& main() const { return main_; }
  // In place of the -I flags that found its headers where they first were.
  const std::vector<std::string>& include_flags() const { return include_flags_; }

 private:
  TemporaryFolder folder_;
  Path main_;
  std::vector<std::string> include_flags_;
};

}  // namespace kerneldb::engine
