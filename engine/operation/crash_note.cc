#include "engine/operation/crash_note.h"

#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <utility>

namespace kerneldb::engine {
namespace {

thread_local const char* running_problem = nullptr;

void BlameProblem(int signal) {
  if (running_problem == nullptr) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  for (const char* part :
       {"error: ", running_problem,
        ": the problem's own code crashed; check its indices against its shapes\n"}) {
    std::ignore = write(STDERR_FILENO, part, std::strlen(part));
  }
  _exit(1);
}

}  // namespace

CrashNote::CrashNote(const Path& problem)
    : outer_(std::exchange(running_problem, problem.c_str())) {
  static std::once_flag installed;
  std::call_once(installed, [] {
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
      std::signal(signal, BlameProblem);
    }
  });
}

CrashNote::~CrashNote() { running_problem = outer_; }

}  // namespace kerneldb::engine
