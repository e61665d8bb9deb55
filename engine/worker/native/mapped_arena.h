// The runner's tensors, as a native worker sees them, and the faults that touch them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace kerneldb::worker {

inline constexpr int kRequestDescriptor = 3;
inline constexpr int kReplyDescriptor = 4;

class MappedArena {
 public:
  enum Role { kInputs, kOutputs };

  // Starts out closed.
  MappedArena(Role role, const std::string& path, int64_t bytes);
  MappedArena(const MappedArena&) = delete;
  ~MappedArena();

  std::byte* data() const { return data_; }

  // It is closed between calls, so a thread that starts early or finishes late faults.
  void Open() const;
  void Close() const;

 private:
  Role role_;
  int64_t bytes_;
  std::byte* data_;
};

// Makes a fatal signal log a backtrace, and tell the runner if it concerns an arena or came from
// another process.
void ReportFatalSignals();

}  // namespace kerneldb::worker
