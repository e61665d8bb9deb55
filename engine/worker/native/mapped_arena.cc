#include "engine/worker/native/mapped_arena.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <tuple>

#include "base/files.h"
#include "engine/tensor/mapping.h"
#include "engine/worker/disturbance.h"

namespace kerneldb::worker {
namespace {

struct Watched {
  const char* name;
  std::atomic<intptr_t> address = 0;
  std::atomic<int64_t> bytes = 0;
  std::atomic<bool> open = false;
  std::atomic<bool> has_fences = false;
};

std::array<Watched, 2> watched = {{{"inputs"}, {"outputs"}}};
std::array<struct sigaction, NSIG> next_actions = {};  // The default, unless they are filled in.

template <class... Arguments>
void Tell(const char* format, Arguments... arguments) {
  std::array<char, 128> line;
  const int size = std::snprintf(line.data(), line.size(), format, arguments...);
  std::ignore = write(kReplyDescriptor, line.data(), size);
}

// Bit 1 of an x86 page fault's error code is set for a write.
bool MayBeWrite([[maybe_unused]] const void* context) {
#if defined(__x86_64__)
  return (static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR] & 2) != 0;
#else
  return true;
#endif
}

// A caller's frame holds where its call returns to, which may be on the next line.
void LogFrames(const void* context) {
  std::array<void*, 32> frames = {InterruptedAt(context)};
  void** const end = frames.data() + 1 + backtrace(&frames[1], frames.size() - 1);
  void** const faulty = std::find(&frames[1], end, frames[0]);
  for (void** frame = faulty != end ? faulty : frames.data(); frame != end; ++frame) {
    char* address = static_cast<char*>(*frame) - (*frame == frames[0] ? 0 : 1);
    Dl_info info;
    if (dladdr(address, &info) != 0) {
      dprintf(STDERR_FILENO, "\n%s\t%tx\t%s\t%s\n", engine::kFrameMark,
              address - static_cast<char*>(info.dli_fbase),
              info.dli_sname != nullptr ? info.dli_sname : "", info.dli_fname);
    }
    if (faulty == end) break;
  }
}

void OnFault(int signal, siginfo_t* info, void* context) {
  for (const Watched& arena : watched) {
    const int64_t offset = reinterpret_cast<intptr_t>(info->si_addr) - arena.address;
    if (signal != SIGSEGV || info->si_code <= 0 || arena.address == 0) continue;
    if (offset < -engine::kGuardBytes || offset >= arena.bytes + engine::kGuardBytes) continue;
    // A read that an open arena allows came before the call, though this handler may run within it.
    const bool is_allowed =
        offset >= 0 && offset < arena.bytes && !arena.has_fences && !MayBeWrite(context);
    Tell("{\"fault\":\"%s\",\"offset\":%lld,\"in_call\":%s}\n", arena.name,
         static_cast<long long>(offset), arena.open && !is_allowed ? "true" : "false");
  }
  LogFrames(context);
  sigaction(signal, &next_actions[signal], nullptr);
  std::raise(signal);
}

void OnTermination(int signal, siginfo_t* info, void* /*context*/) {
  if (getpgid(info->si_pid) != getpgrp() || info->si_pid == 0) {
    Tell("{\"interrupted\":%d}\n", signal);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

MappedArena::MappedArena(Role role, const std::string& path, int64_t bytes,
                         std::vector<int64_t> fences)
    : role_(role), bytes_(bytes), fences_(std::move(fences)) {
  const Descriptor file(open(path.c_str(), (role == kInputs ? O_RDONLY : O_RDWR) | O_CLOEXEC));
  data_ = file.get() < 0 ? nullptr : engine::MapGuarded(file.get(), bytes, PROT_READ);
  if (data_ == nullptr) throw std::system_error(errno, std::generic_category(), "mapping " + path);
  // No page fault is left for a timed call.
  engine::Collapse(data_, bytes);
  engine::TouchPages(data_, bytes);
  watched[role].bytes = bytes;
  watched[role].has_fences = !fences_.empty();
  watched[role].address = reinterpret_cast<intptr_t>(data_);
  Close();
}

MappedArena::~MappedArena() {
  watched[role_].address = 0;
  engine::UnmapGuarded(data_, bytes_);
}

void MappedArena::Open() const {
  mprotect(data_, bytes_, role_ == kInputs ? PROT_READ : PROT_READ | PROT_WRITE);
  for (const int64_t fence : fences_) mprotect(data_ + fence, engine::kFenceBytes, PROT_NONE);
  watched[role_].open = true;
}

void MappedArena::Close() const {
  watched[role_].open = false;
  mprotect(data_, bytes_, PROT_NONE);
}

void* InterruptedAt(const void* context) {
  const mcontext_t& registers = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  return std::bit_cast<void*>(registers.gregs[REG_RIP]);
#else
  return std::bit_cast<void*>(registers.pc);
#endif
}

void ReportFatalSignals(bool passes_faults_on) {
  // The first backtrace loads a library, which a signal handler must not do.
  void* frame;
  backtrace(&frame, 1);
  static std::array<char, 128 * 1024> spare_stack;  // For when the kernel has overflowed its own.
  const stack_t stack = {.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = OnFault;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    sigaction(signal, &action, passes_faults_on ? &next_actions[signal] : nullptr);
  }
  action.sa_sigaction = OnTermination;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
}

}  // namespace kerneldb::worker
