#include "base/fork_server.h"

#include <fmt/ranges.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"

namespace kerneldb {
namespace {

constexpr size_t kMostServers = 3;
constexpr double kServerStartSeconds = 120;

bool SendWithDescriptors(int socket, std::string text, std::span<const int> descriptors) {
  std::vector<char> control(CMSG_SPACE(descriptors.size_bytes()));
  iovec content = {text.data(), text.size()};
  const msghdr message = {.msg_iov = &content,
                          .msg_iovlen = 1,
                          .msg_control = control.data(),
                          .msg_controllen = control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  *rights = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

}  // namespace

ForkServers::Server::Server(const CommandLine& command)
    : started_by{.arguments = command.arguments, .variables = command.variables} {
  SocketPair ends(SOCK_SEQPACKET);
  socket = std::move(ends.ours);
  started_by.descriptors = {ends.theirs.get()};
  started_by.is_trusted = true;  // Or its copies could not have groups of their own.
  process.emplace(started_by);
}

std::optional<pid_t> ForkServers::Server::Fork(const CommandLine& command, int output) const {
  std::vector<int> descriptors = {output};
  Append(descriptors, command.descriptors);
  const std::string message = fmt::format("{}\n{}", fmt::join(command.cpus, " "), command.order);
  if (!SendWithDescriptors(socket.get(), message, descriptors)) return std::nullopt;

  constexpr int kTick = 100;  // Milliseconds. They are counted, as we may be suspended meanwhile.
  pollfd answer = {socket.get(), POLLIN};
  for (int waited = 0; poll(&answer, 1, kTick) <= 0; waited += kTick) {
    if (waited > 1000 * kServerStartSeconds) return std::nullopt;
  }
  std::array<char, 32> digits;
  const ssize_t count = recv(socket.get(), digits.data(), digits.size(), 0);
  return ParseInteger({digits.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))});
}

pid_t ForkServers::Fork(const CommandLine& command, int output) {
  const std::lock_guard lock(mutex_);
  const auto running = std::ranges::find_if(servers_, [&](const Server& server) {
    return server.started_by.arguments == command.arguments &&
           server.started_by.variables == command.variables;
  });
  if (running != servers_.end()) {
    servers_.splice(servers_.begin(), servers_, running);
    if (const auto copy = servers_.front().Fork(command, output)) return *copy;
    servers_.pop_front();  // Something has killed it.
  }
  ThrowIfInterrupted();
  if (servers_.size() == kMostServers) servers_.pop_back();
  if (const auto copy = servers_.emplace_front(command).Fork(command, output)) return *copy;
  const std::string log = servers_.front().process->Log();
  servers_.pop_front();
  ThrowIfInterrupted();
  throw MachineError("the worker did not start: {}", Trim(log));
}

}  // namespace kerneldb
