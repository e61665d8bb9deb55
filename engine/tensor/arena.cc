#include "engine/tensor/arena.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/error.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/units.h"
#include "engine/tensor/mapping.h"

namespace kerneldb::engine {
namespace {

constexpr size_t kReleasedAboveBytes = 64 << 20;

// A range can be collapsed once one of its pages exists. Failure is often transient.
bool FaultInHugePage(std::byte* page) {
  *static_cast<volatile std::byte*>(page) = {};
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (Collapse(page, kHugePageBytes)) return true;
  }
  TouchPages(page, kHugePageBytes);
  return false;
}

}  // namespace

Arena::Arena(int64_t bytes, Access access, Residence residence)
    : file_(memfd_create(kLentMemoryName, MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  const int64_t pages = std::max<int64_t>(1, (bytes + kHugePageBytes - 1) / kHugePageBytes);
  const int64_t size = pages * kHugePageBytes;
  std::byte* data = file_.get() >= 0 && ftruncate(file_.get(), size) == 0
                        ? MapGuarded(file_.get(), size, PROT_READ | PROT_WRITE)
                        : nullptr;
  if (data == nullptr) {
    throw Error("cannot allocate {}: {}; check `ulimit -a`, or use smaller sizes",
                FormatQuantity(size, "bytes"), std::strerror(errno));
  }
  bytes_ = {data, static_cast<size_t>(size)};

  if (residence == kAtOnce) MakeResident();

  fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
  // Leaves our mapping as the only way to write, for good.
  if (access == kReadOnly) fcntl(file_.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
}

Arena::~Arena() { UnmapGuarded(bytes_.data(), bytes_.size()); }

void Arena::MakeResident() const {
  if (is_resident_) return;
  const int64_t pages = bytes_.size() / kHugePageBytes;
  std::atomic<int64_t> huge_pages = 0;
  ParallelFor(pages,
              [&](int64_t page) { huge_pages += FaultInHugePage(&bytes_[page * kHugePageBytes]); });
  is_resident_ = true;
  has_huge_pages_ = huge_pages >= pages * 0.9;
  Release();
}

std::string Arena::Path() const { return fmt::format("/proc/{}/fd/{}", getpid(), file_.get()); }

void Arena::ForPieces(std::span<std::byte> range,
                      const std::function<void(std::span<std::byte>)>& task) const {
  const size_t piece_bytes = range.size() > kReleasedAboveBytes ? 16 << 20 : 1 << 20;
  ParallelForPieces(range.size(), piece_bytes, [&](int64_t begin, int64_t end) {
    const auto piece = range.subspan(begin, end - begin);
    task(piece);
    if (range.size() > kReleasedAboveBytes) Release(piece);
  });
  Release();
}

// Small pages would take too long to map again.
void Arena::Release(std::span<std::byte> range) const {
  if (!has_huge_pages_ || bytes_.size() <= kReleasedAboveBytes) return;
  const int64_t into_page = (range.data() - bytes_.data()) % kHugePageBytes;
  madvise(range.data() - into_page, range.size() + into_page, MADV_DONTNEED);
}

}  // namespace kerneldb::engine
