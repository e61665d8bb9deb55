// The runner's tensors, as a native worker sees them, and the faults that touch them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace kerneldb::worker {

inline constexpr int kRequestDescriptor = 3;
inline constexpr int kReplyDescriptor = 4;

class MappedArena {
 public:
  enum Role { kInputs, kOutputs };

  // Starts out closed. The kFenceBytes from each offset in `fences` are never open.
  MappedArena(Role role, const std::string& path, int64_t bytes, std::vector<int64_t> fences = {});
  MappedArena(const MappedArena&) = delete;
  ~MappedArena();

  std::byte* data() const { return data_; }

  // It is closed between calls, so a thread that starts early or finishes late faults.
  void Open() const;
  void Close() const;

 private:
  Role role_;
  int64_t bytes_;
  std::vector<int64_t> fences_;
  std::byte* data_;
};

// Returns the instruction that a signal's handler, which was given `context`, has interrupted.
void* InterruptedAt(const void* context);

// Makes a fatal signal log a backtrace, and tell the runner if it concerns an arena or came from
// another process. A fault then goes to the handler that it had before, if `passes_faults_on`.
void ReportFatalSignals(bool passes_faults_on = false);

}  // namespace kerneldb::worker
