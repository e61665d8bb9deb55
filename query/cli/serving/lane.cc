#include "query/cli/serving/lane.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/confinement.h"
#include "base/error.h"
#include "base/process.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {

void LineReader::Fill() {
  std::array<char, 1 << 16> block;
  const ssize_t count = read(descriptor_, block.data(), block.size());
  if (count > 0) text_.append(block.data(), count);
  has_ended_ = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
}

std::optional<std::string> LineReader::Take() {
  const size_t end = text_.find('\n', searched_);
  searched_ = end == std::string::npos ? text_.size() : 0;
  if (end == std::string::npos && (!has_ended_ || text_.empty())) return std::nullopt;
  std::string line = text_.substr(0, end);
  text_.erase(0, line.size() + 1);
  return line;
}

std::optional<std::string> LineReader::Await() {
  std::optional<std::string> line = Take();
  for (; !line && !has_ended_; line = Take()) Fill();
  return line;
}

void SendLine(int socket, std::string_view line) {
  const std::string text = std::string(line) + '\n';
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t count = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

Lane::Lane(std::span<const int> cpus, const std::function<void(int socket)>& work) {
  SocketPair ends(SOCK_STREAM);
  const pid_t parent = getpid();
  Flush();
  process_ = fork();
  if (process_ < 0) throw MachineError("cannot start a process: {}", std::strerror(errno));
  if (process_ > 0) {
    socket_ = std::move(ends.ours);
    answers_ = LineReader(socket_.get());
    return;
  }

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  ends.ours = Descriptor();
  ConfineTo(cpus);
  dup2(Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  try {
    work(ends.theirs.get());
  } catch (...) {  // It must not go on to do what its parent does.
    _exit(1);
  }
  std::fflush(stdout);
  _exit(0);
}

// Later lanes hold this socket too, so closing it would not do.
Lane::~Lane() {
  shutdown(socket_.get(), SHUT_RDWR);
  while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void Lane::Signal(int signal) const { kill(process_, signal); }

}  // namespace kerneldb::query
