#pragma once

#include "engine/system/files.h"

namespace kerneldb::engine {

// A problem's code runs in this process. If it crashes this thread while one of these exists, the
// program names the problem's file and the cause, and exits with status 1.
class CrashNote {
 public:
  explicit CrashNote(const Path& problem);
  CrashNote(const CrashNote&) = delete;
  ~CrashNote();

 private:
  const char* outer_;
};

}  // namespace kerneldb::engine
