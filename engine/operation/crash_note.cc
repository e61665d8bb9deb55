#include "engine/operation/crash_note.h"

#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

namespace kerneldb::engine {
namespace {

constexpr std::pair<int, const char*> kCrashCauses[] = {
    {SIGSEGV, "a segmentation fault; check its indices against its shapes, and its recursion"},
    {SIGBUS, "a bus error; check its indices against its shapes"},
    {SIGFPE, "an arithmetic fault; look for an integer division by zero"},
    {SIGILL, "an illegal instruction; look for a missing return, or compile it on this machine"},
    {SIGABRT, "an abort; look for a failed assertion"}};

thread_local const char* running_problem = nullptr;

void BlameProblem(int signal) {
  for (const auto& [number, cause] : kCrashCauses) {
    if (number != signal || running_problem == nullptr) continue;
    for (const char* part :
         {"error: ", running_problem, ": the problem's own code crashed with ", cause, "\n"}) {
      std::ignore = write(STDERR_FILENO, part, std::strlen(part));
    }
    _exit(1);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Lets the handler run in a thread that has overflowed its own stack.
class SpareStack {
 public:
  SpareStack() {
    constexpr size_t kBytes = 64 << 10;
    stack_t stack = {};
    sigaltstack(nullptr, &stack);
    if ((stack.ss_flags & SS_DISABLE) == 0) return;  // A sanitizer has given it one.
    memory_ = std::make_unique_for_overwrite<char[]>(kBytes);
    stack = {.ss_sp = memory_.get(), .ss_size = kBytes};
    sigaltstack(&stack, nullptr);
  }
  ~SpareStack() {
    const stack_t none = {.ss_flags = SS_DISABLE};
    if (memory_) sigaltstack(&none, nullptr);
  }

 private:
  std::unique_ptr<char[]> memory_;
};

std::mutex handlers_mutex;
int handlers_holders = 0;
std::map<int, struct sigaction> earlier_handlers;

}  // namespace

CrashHandlers::CrashHandlers() {
  const std::lock_guard lock(handlers_mutex);
  if (handlers_holders++ > 0) return;
  struct sigaction action = {};
  action.sa_handler = BlameProblem;
  action.sa_flags = SA_ONSTACK;
  for (const auto& [signal, cause] : kCrashCauses) {
    sigaction(signal, &action, &earlier_handlers[signal]);
  }
}

CrashHandlers::~CrashHandlers() {
  const std::lock_guard lock(handlers_mutex);
  if (--handlers_holders > 0) return;
  for (const auto& [signal, action] : earlier_handlers) sigaction(signal, &action, nullptr);
}

CrashNote::CrashNote(const Path& problem)
    : outer_(std::exchange(running_problem, problem.c_str())) {
  thread_local const SpareStack spare_stack;
}

CrashNote::~CrashNote() { running_problem = outer_; }

}  // namespace kerneldb::engine
