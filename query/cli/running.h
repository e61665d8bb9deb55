// What `run`, `profile`, `check` and `rerun` share: their flags, and how they keep the user
// informed.
#pragma once

#include <optional>

#include "engine/device/places.h"
#include "engine/runner.h"
#include "query/cli/command.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {

Flags RunFlags();
Flags CheckFlags();  // `check` has these besides.
// These are among them, and other commands take them too.
Flags DeviceFlags();
Flag PythonFlag();

// A check ignores the flags that matter only when runs are recorded.
engine::Request ReadRequest(const Invocation& invocation, bool is_check);
engine::DivisionRequest ReadDivision(const Invocation& invocation);
engine::Destination ReadDestination(const Invocation& invocation);
// It is for a command that takes one count.
std::optional<int> ReadThreads(const Invocation& invocation);

// Shows progress, and reports each failure, refusal and noisy timing on standard error as it comes.
class RunReporter : public engine::Observer {
 public:
  explicit RunReporter(const Invocation& invocation) : database_(invocation.DatabasePath()) {}

  void Planning(const std::string& activity) override;
  void Warn(const std::string& warning) override;
  void Starting(std::span<const engine::Job> jobs) override;
  void Waiting(const std::string& notice) override;
  void Working(double fraction, const std::string& activity) override;
  void Evaluated(const engine::Job& job, const engine::JobResult& result) override;
  void Diverted(const std::string& cause, const Path& side_file) override;

 private:
  Path database_;
  Progress progress_;
};

// Says so, once, if the intervals of the new runs rest on an assumed drift.
void NoteAssumedDrift(const engine::Response& response);

// Returns the exit status. After an interrupt it ends the program with that signal instead, as
// shells and schedulers expect.
Exit FinishRunning(const engine::Response& response);

}  // namespace kerneldb::query
