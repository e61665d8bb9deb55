// Ctrl-C and pre-emption, which end the work in hand without making it a failure.
#pragma once

namespace kerneldb::engine {

struct Interrupted {
  int signal;
};

// From now on the first SIGINT, SIGTERM or SIGHUP is only noted. A second Ctrl-C ends the program.
void CatchInterrupts();
bool InterruptPending();
void ThrowIfInterrupted();

}  // namespace kerneldb::engine
