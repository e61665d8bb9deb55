#include "engine/device/reservation.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include "base/machine.h"
#include "base/process.h"

namespace kerneldb::engine {
namespace {

// In a folder such as /tmp, Linux refuses O_CREAT on another user's file, even though it exists.
Descriptor OpenLockFile(const Path& path) {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  constexpr mode_t kReadableByAll = 0444;
  Descriptor created(open(path.c_str(), kFlags | O_CREAT | O_EXCL, kReadableByAll));
  if (created.get() < 0 && errno == EEXIST) return Descriptor(open(path.c_str(), kFlags));
  if (created.get() >= 0) fchmod(created.get(), kReadableByAll);  // Whatever the umask.
  return created;
}

}  // namespace

// Every command takes its locks in the order of their names, so no two can wait for each other.
Reservation::Reservation(const Claims& claims, const Tell& on_wait, const Tell& warn) {
  const Path folder = EnvironmentVariable("KERNELDB_LOCK_DIR").value_or("/tmp");
  bool has_waited = false;
  for (const auto& [part, use] : claims) {
    const Path path = folder / fmt::format("kerneldb-{}.lock", part);
    const int file = locks_.emplace_back(OpenLockFile(path)).get();
    if (file < 0) {
      warn(
          fmt::format("cannot open {} ({}), so other runs may disturb this one; name a folder "
                      "for the locks in $KERNELDB_LOCK_DIR",
                      path.string(), std::strerror(errno)));
      return;
    }
    while (flock(file, (use == Use::kShared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0 &&
           errno == EWOULDBLOCK) {
      if (!std::exchange(has_waited, true)) {
        on_wait(fmt::format("Another kerneldb is timing kernels on {}; waiting for it to end.",
                            part.starts_with("gpu") ? "this GPU" : "these cores"));
      }
      ThrowIfInterrupted();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

}  // namespace kerneldb::engine
