// Starts programs so that neither they nor anything they start can outlive this process.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "engine/system/descriptor.h"

namespace kerneldb::engine {

struct Command {
  std::vector<std::string> arguments;            // The first is looked for on the PATH.
  std::map<std::string, std::string> variables;  // Set, on top of our own.
  std::vector<int> cpus;                         // Empty to inherit our affinity.
  std::vector<int> descriptors;                  // Become 3, 4, ...
};

struct Pipe {
  Pipe();
  Descriptor reader;
  Descriptor writer;
};

// A process group that its members cannot leave. It is killed when this object is destroyed, or,
// by a watchdog process, when we die without destroying it.
class ProcessGroup {
 public:
  // `output` becomes standard output and error. Throws an Error if the program cannot start.
  ProcessGroup(const Command& command, int output);
  ProcessGroup(const ProcessGroup&) = delete;
  ~ProcessGroup() { Destroy(); }

  // Wait for it only with WNOWAIT, which keeps the id from being given to another process.
  pid_t leader() const { return leader_; }
  void Signal(int signal) const;

 private:
  void Destroy() const;

  pid_t leader_ = -1;
  pid_t watchdog_ = -1;
  Descriptor lifeline_;
};

}  // namespace kerneldb::engine
