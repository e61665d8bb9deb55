// A C++ problem's code runs in this process. These make its crash name the problem and the cause.
#pragma once

#include "base/files.h"

namespace kerneldb::engine {

// While any of these exists, the signals of a crash are ours. The last puts back the handlers that
// the program had before.
class CrashHandlers {
 public:
  CrashHandlers();
  CrashHandlers(const CrashHandlers&) = delete;
  ~CrashHandlers();
};

// If this thread crashes while one of these exists, the program names the problem's file and the
// cause, and exits with status 1.
class CrashNote {
 public:
  explicit CrashNote(const Path& problem);
  CrashNote(const CrashNote&) = delete;
  ~CrashNote();

 private:
  const char* outer_;
};

}  // namespace kerneldb::engine
