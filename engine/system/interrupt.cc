#include "engine/system/interrupt.h"

#include <atomic>
#include <csignal>

namespace kerneldb::engine {
namespace {

std::atomic<int> pending_signal = 0;

}  // namespace

void CatchInterrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = [](int number) { pending_signal = number; };
    action.sa_flags = SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0);
    sigaction(signal, &action, nullptr);
  }
}

bool InterruptPending() { return pending_signal != 0; }

void ThrowIfInterrupted() {
  if (InterruptPending()) throw Interrupted{pending_signal};
}

}  // namespace kerneldb::engine
