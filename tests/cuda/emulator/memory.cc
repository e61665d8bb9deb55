#include "memory.h"

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <memory>
#include <new>

#include "emulator.h"
#include "state.h"

namespace kerneldb::emulator {
namespace {

// Unused room after each mapping, so that an overrun does not land in the next allocation.
constexpr size_t kGapBytes = 1 << 20;

std::map<const void*, std::unique_ptr<Allocation>> allocations;

}  // namespace

Pages::Pages(size_t bytes) : bytes_(bytes + kGapBytes) {
  void* pages = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, bytes_, MADV_NOHUGEPAGE);
  data_ = static_cast<char*>(pages);
}

Pages::~Pages() { munmap(data_, bytes_); }

void Pages::SetAccessible(bool accessible) const {
  mprotect(data_, bytes_, accessible || StateIs("eager") ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void Pages::MapShared(int file) const {
  if (mmap(data_, bytes_, PROT_NONE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) {
    throw std::bad_alloc();
  }
  SetAccessible(false);
}

Allocation::Allocation(Kind kind, size_t bytes)
    : kind_(kind), bytes_(bytes), pages_(bytes), histories_((bytes / 4 + 1) * sizeof(History)) {}

void Allocation::Poison() const { std::memset(data(), 0xff, bytes_); }

void Allocation::Recycle() const {
  Poison();
  std::memset(histories_.data(), 0, bytes_ / 4 * sizeof(History));
}

void* Allocate(Allocation::Kind kind, size_t bytes) {
  auto allocation = std::make_unique<Allocation>(kind, bytes);
  if (CurrentSettings().coverage == Coverage::kAll) allocation->Poison();
  if (kind == Allocation::Kind::kDevice) allocation->SetAccessible(false);
  void* base = allocation->data();
  allocations[base] = std::move(allocation);
  return base;
}

bool Free(void* base) { return allocations.erase(base) == 1; }

void FreeAll() { allocations.clear(); }

size_t DeviceBytesInUse() {
  size_t bytes = 0;
  for (const auto& [base, allocation] : allocations) {
    if (allocation->kind() == Allocation::Kind::kDevice) bytes += allocation->bytes();
  }
  return bytes;
}

Allocation* FindAllocation(const void* address, size_t bytes) {
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  Allocation* allocation = std::prev(next)->second.get();
  return allocation->Holds(address, bytes) ? allocation : nullptr;
}

void SetDeviceMemoryAccessible(bool accessible) {
  for (const auto& [base, allocation] : allocations) {
    if (allocation->kind() == Allocation::Kind::kDevice) allocation->SetAccessible(accessible);
  }
}

size_t BytesReached(const void* base) { return allocations.at(base)->reached(); }

}  // namespace kerneldb::emulator
