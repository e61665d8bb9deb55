#include "engine/worker/inspection.h"

#include <fmt/core.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>

#include "base/machine.h"

namespace kerneldb::engine {
namespace {

struct Schedstat {
  long long running = 0;
  long long queued = 0;
};

Schedstat ReadSchedstat(const Path& thread) {
  Schedstat times;
  std::sscanf(ReadSetting(thread / "schedstat").c_str(), "%lld %lld", &times.running,
              &times.queued);
  return times;
}

}  // namespace

SchedulerTimes::SchedulerTimes(pid_t process)
    : caller_queued_(ReadSchedstat("/proc/thread-self").queued) {
  std::error_code gone;
  for (const Path& thread :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process), gone)) {
    const Schedstat times = ReadSchedstat(thread);
    queued_by_thread_[thread.filename()] = times.queued;
    if (thread.filename() == std::to_string(process)) running_ = times.running;
  }
}

int64_t SchedulerTimes::QueuedSince(const SchedulerTimes& earlier) const {
  int64_t total = 0;
  for (const auto& [thread, queued] : queued_by_thread_) {
    const auto before = earlier.queued_by_thread_.find(thread);
    total += std::max<int64_t>(
        0, queued - (before == earlier.queued_by_thread_.end() ? 0 : before->second));
  }
  return total;
}

namespace {

constexpr size_t kFetchedPieceBytes = 16 << 20;

bool ReadOnce(pid_t process, uint64_t address, std::span<std::byte> into) {
  const iovec local = {into.data(), into.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address.
  const iovec remote = {reinterpret_cast<void*>(address), into.size()};
  return process_vm_readv(process, &local, 1, &remote, 1, 0) == std::ssize(into);
}

bool ReadFrom(pid_t process, uint64_t address, std::span<std::byte> into) {
  std::atomic<bool> complete = true;
  ParallelFor((into.size() + kFetchedPieceBytes - 1) / kFetchedPieceBytes, [&](int64_t piece) {
    const size_t begin = piece * kFetchedPieceBytes;
    const size_t size = std::min(kFetchedPieceBytes, into.size() - begin);
    if (!ReadOnce(process, address + begin, into.subspan(begin, size))) complete = false;
  });
  return complete;
}

bool IsRowMajor(const Shape& shape, std::span<const int64_t> strides) {
  int64_t dense = 1;
  for (size_t axis = shape.size(); axis-- > 0; dense *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != dense) return false;
  }
  return true;
}

// Returns the end of what it wrote.
std::byte* Gather(const std::byte* from, std::span<const int64_t> shape,
                  std::span<const int64_t> strides, int64_t width, std::byte* to) {
  if (shape.empty()) return std::copy_n(from, width, to);
  for (int64_t i = 0; i < shape[0]; ++i) {
    to = Gather(from + i * strides[0] * width, shape.subspan(1), strides.subspan(1), width, to);
  }
  return to;
}

}  // namespace

bool CanFetchFrom(pid_t process) {
  std::byte unused;
  return ReadOnce(process, 0, {&unused, 1}) || errno == EFAULT;
}

bool Fetch(pid_t process, uint64_t address, std::span<const int64_t> strides,
           const HostTensor& output) {
  if (strides.size() != output.shape.size()) return false;
  if (IsRowMajor(output.shape, strides)) return ReadFrom(process, address, output.bytes());

  const int64_t width = DTypeBytes(output.dtype);
  double spanned = width;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] < 0) return false;
    spanned += (output.shape[axis] - 1.0) * strides[axis] * width;
  }
  if (spanned > CurrentLimits().free_bytes) return false;
  std::vector<std::byte> storage(spanned);
  if (!ReadFrom(process, address, storage)) return false;
  Gather(storage.data(), output.shape, strides, width, output.data);
  return true;
}

}  // namespace kerneldb::engine
