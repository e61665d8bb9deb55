// Where the runner's own files are.
#pragma once

#include "engine/system/files.h"

namespace kerneldb::engine {

// Found relative to the program, which lies in PREFIX/bin or, for tests, anywhere below PREFIX.
Path LibraryFolder();  // PREFIX/lib/kerneldb
Path IncludeFolder();  // PREFIX/include

// The user's own, by the XDG rules. They may not exist yet.
Path CacheFolder();
Path StateFolder();

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace kerneldb::engine
