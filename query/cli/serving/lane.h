// A copy of this program, on cores of its own, that is spoken to in lines of text.
//
// A lane is a process and not a thread, because a C++ problem that crashes takes its process with
// it, and because all that sizes work or names an environment goes by the process's own cores.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"

namespace kerneldb::query {

// Reads lines from a descriptor that it does not own.
class LineReader {
 public:
  explicit LineReader(int descriptor) : descriptor_(descriptor) {}

  // Reads once, which blocks unless poll has said that it will not.
  void Fill();
  // Returns the next line that has been read. The last need not end in a newline.
  std::optional<std::string> Take();
  // Waits for the next line. Returns nothing at the end.
  std::optional<std::string> Await();

  int descriptor() const { return descriptor_; }
  bool has_ended() const { return has_ended_; }

 private:
  int descriptor_;
  std::string text_;
  size_t searched_ = 0;  // There is no newline before this.
  bool has_ended_ = false;
};

// A line that cannot be sent is dropped, since its reader's end is noticed in another way.
void SendLine(int socket, std::string_view line);

class Lane {
 public:
  // The copy calls `work` with its end of the socket, and then exits. It dies with this process,
  // which must have only one thread. Whatever it prints goes to standard error.
  Lane(std::span<const int> cpus, const std::function<void(int socket)>& work);
  Lane(const Lane&) = delete;
  // Tells it that no more lines will come, and waits for it to end.
  ~Lane();

  void Send(std::string_view line) const { SendLine(socket_.get(), line); }
  LineReader& answers() { return answers_; }
  void Signal(int signal) const;

 private:
  Descriptor socket_;
  LineReader answers_{-1};
  pid_t process_ = -1;
};

}  // namespace kerneldb::query
