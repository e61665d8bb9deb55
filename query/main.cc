#include <csignal>

#include "query/cli/command.h"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a failed write, like a full disk.
  std::signal(SIGCHLD,
              SIG_DFL);  // A parent that ignores it would keep us from waiting for workers.
  return static_cast<int>(kerneldb::query::Dispatch({argv + 1, argv + argc}));
}
