#include "base/confinement.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace kerneldb {
namespace {

// From now on this system call reports success and does nothing, so code that uses it still works.
// SPEC_ALLOW keeps older kernels from slowing the process with speculation mitigations.
void Disable(uint32_t system_call) {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, system_call, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
  };
  const sock_fprog program = {std::size(rules), rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}

}  // namespace

void ConfineTo(std::span<const int> cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

void ConfineForGood(std::span<const int> cpus) {
  Disable(SYS_setsid);
  Disable(SYS_setpgid);
  if (cpus.empty()) return;
  // A thread pool that pins its threads would take cores that it was not given. Where the system
  // has no others to offer, the process stays free to pin them.
  cpu_set_t reachable;
  std::memset(&reachable, 0xff, sizeof reachable);
  sched_setaffinity(0, sizeof reachable, &reachable);
  sched_getaffinity(0, sizeof reachable, &reachable);
  ConfineTo(cpus);
  if (CPU_COUNT(&reachable) > std::ssize(cpus)) Disable(SYS_sched_setaffinity);
}

}  // namespace kerneldb
