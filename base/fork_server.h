// Starts processes as copies of one that is running already.
//
// Importing PyTorch takes seconds, and forking a process that has done so takes milliseconds. The
// server runs no untrusted code, so each copy starts from the same clean state.
//
// A server is sent a message on its descriptor 3, a SOCK_SEQPACKET socket. That is a line with the
// processors that the copy may use, and then the CommandLine's `order`. It comes with descriptors,
// which are to be the copy's 1 (and 2), 3, 4 and so on. The server forks twice, so that the copy
// becomes our own child and we can wait for it. It answers with the copy's id once that has
// happened and the copy leads a process group. The copy calls ConfineForGood before anything else.
#pragma once

#include <sys/types.h>

#include <list>
#include <mutex>

#include "base/process.h"

namespace kerneldb {

// It keeps a server for each of the few commands that were last asked for. Any thread may use it.
class ForkServers {
 public:
  // Starts the command's server, unless it is running, and returns the id of a copy of it. Throws
  // an Error if the server does not start, and Interrupted.
  pid_t Fork(const CommandLine& command, int output);

 private:
  struct Server {
    explicit Server(const CommandLine& command);

    // Returns nothing if the server has died.
    std::optional<pid_t> Fork(const CommandLine& command, int output) const;

    CommandLine started_by;
    Descriptor socket;
    std::optional<Process> process;
  };

  std::mutex mutex_;
  std::list<Server> servers_;  // The one that was used last comes first.
};

}  // namespace kerneldb
