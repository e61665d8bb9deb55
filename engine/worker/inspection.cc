#include "engine/worker/inspection.h"

#include <fmt/core.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>

#include "base/machine.h"
#include "base/process.h"

namespace kerneldb::engine {

SchedulerTimes::Counts SchedulerTimes::Read(const Path& thread) {
  Counts counts;
  std::sscanf(ReadSetting(thread / "schedstat").c_str(), "%lld %lld", &counts.running,
              &counts.queued);
  return counts;
}

SchedulerTimes::SchedulerTimes(pid_t process)
    : main_thread_(process), caller_(Read("/proc/thread-self")) {
  for (const pid_t thread : ThreadsOf(process)) {
    threads_[thread] = Read(fmt::format("/proc/{}/task/{}", process, thread));
  }
}

SchedulerTimes::Counts SchedulerTimes::Since(const SchedulerTimes& earlier, pid_t thread) const {
  const auto find = [&](const SchedulerTimes& times) {
    return times.threads_.contains(thread) ? times.threads_.at(thread) : Counts();
  };
  const Counts now = find(*this), then = find(earlier);
  return {std::max(0LL, now.running - then.running), std::max(0LL, now.queued - then.queued)};
}

int64_t SchedulerTimes::QueuedSince(const SchedulerTimes& earlier) const {
  int64_t total = caller_.queued - earlier.caller_.queued;
  for (const auto& [thread, counts] : threads_) total += Since(earlier, thread).queued;
  return total;
}

int64_t SchedulerTimes::DelayedSince(const SchedulerTimes& earlier) const {
  const int64_t least_running = RunningSince(earlier) / 10;
  int64_t longest = 0;
  for (const auto& [thread, counts] : threads_) {
    const auto [running, queued] = Since(earlier, thread);
    if (running >= least_running) longest = std::max<int64_t>(longest, queued);
  }
  return longest;
}

int64_t SchedulerTimes::RunningSince(const SchedulerTimes& earlier) const {
  return Since(earlier, main_thread_).running;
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
  ParallelForPieces(into.size(), kFetchedPieceBytes, [&](int64_t begin, int64_t end) {
    if (!ReadOnce(process, address + begin, into.subspan(begin, end - begin))) complete = false;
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
  if (IsPacked(output.dtype)) return Fetch(process, address, strides, output.Storage());
  if (!output.strides.empty()) {
    HostTensor dense{{output.name, output.shape, output.dtype}};
    std::vector<std::byte> bytes(dense.Bytes());
    dense.data = bytes.data();
    if (!Fetch(process, address, strides, dense)) return false;
    CopyValues(dense, output);
    return true;
  }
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
