#include <csignal>

#include "query/cli/command.h"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a failed write, like a full disk.
  // A parent that ignores this signal would keep us from waiting for workers.
  std::signal(SIGCHLD, SIG_DFL);
  return static_cast<int>(kerneldb::query::Dispatch({argv + 1, argv + argc}));
}
