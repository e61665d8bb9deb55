#include <csignal>

#include "query/cli/dispatch.h"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a failed write, like a full disk.
  return static_cast<int>(kerneldb::query::Dispatch({argv + 1, argv + argc}));
}
