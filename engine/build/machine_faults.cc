#include "engine/build/machine_faults.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <cstring>

#include "base/error.h"

namespace kerneldb::engine {
namespace {

// A compiler removes its files when it fails, so a folder that was full need not be so any longer.
constexpr int64_t kRoomForSmallBuild = 8 << 20;
constexpr int64_t kRoomForAnyBuild = 512 << 20;

// Reserving the room also meets quotas, and a lack of inodes, which free space does not show.
void RequireTemporaryRoom(int64_t bytes) {
  const TemporaryFolder folder;
  const Descriptor file(
      open((folder.path() / "room").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const int cause = file.get() < 0 ? errno : posix_fallocate(file.get(), 0, bytes);
  if (cause == 0) return;
  throw MachineError("{} has too little room to build a kernel ({}); free some, or set TMPDIR",
                     folder.path().parent_path().string(), std::strerror(cause));
}

}  // namespace

void RequireRunnableFolder(const Path& folder) {
  struct statvfs mount = {};
  if (statvfs(folder.c_str(), &mount) != 0 || (mount.f_flag & ST_NOEXEC) == 0) return;
  throw MachineError(
      "{} is on a file system that is mounted noexec, so no kernel can be loaded from it; move it "
      "or, if it is a temporary folder, set TMPDIR",
      folder.string());
}

void ThrowIfMachineIsAtFault(const Failure& failure) {
  if (failure.status != Status::kCompileError && failure.status != Status::kRuntimeError) return;
  const auto mentions = [&](std::string_view text) {
    return (failure.message + failure.log).find(text) != std::string::npos;
  };
  // A module's extensions, and those of torch.compile, are built there without our seeing it.
  if (mentions("failed to map segment")) {
    RequireRunnableFolder(std::filesystem::temp_directory_path());
  }
  if (mentions(std::strerror(ENOSPC)) || mentions(std::strerror(EDQUOT))) {
    RequireTemporaryRoom(kRoomForAnyBuild);
  } else if (failure.status == Status::kCompileError) {
    RequireTemporaryRoom(kRoomForSmallBuild);  // The compiler may speak another language.
  }
}

}  // namespace kerneldb::engine
