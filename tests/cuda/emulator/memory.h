// The memory that kernels may touch, with a record of who last touched each word of it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kerneldb::emulator {

struct Access {
  uint32_t thread = 0;  // Its block's turn in the launch × 1,024 + its rank in the block.
  uint32_t time = 0;    // How many barriers had been passed, by anyone, since the process began.
};

// Of the many reads since the last write, two are kept that no barrier separates.
struct History {
  Access write;
  Access read;
  Access other_read;
};

// Anonymous pages, of which only those that are touched cost memory.
class Pages {
 public:
  explicit Pages(size_t bytes);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  char* data() const { return data_; }
  void SetAccessible(bool accessible) const;
  // Puts a file in their place, which other processes may map too.
  void MapShared(int file) const;
  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_;
  char* data_;
};

class Allocation {
 public:
  enum class Kind { kDevice, kMappedHost, kShared };

  Allocation(Kind kind, size_t bytes);

  Kind kind() const { return kind_; }
  char* data() const { return pages_.data(); }
  size_t bytes() const { return bytes_; }
  size_t reached() const { return reached_; }

  bool Holds(const void* address, size_t bytes) const {
    const size_t offset = Offset(address);
    return offset <= bytes_ && bytes <= bytes_ - offset;
  }

  // Notes that the range was touched, and returns the history of its first word.
  History* Touch(const void* address, size_t bytes) {
    const size_t offset = Offset(address);
    if (offset + bytes > reached_) reached_ = offset + bytes;
    return reinterpret_cast<History*>(histories_.data()) + offset / 4;
  }

  // Sets every float to NaN, so that reading what nothing wrote spoils the result.
  void Poison() const;
  // Makes shared memory as new, for the next block.
  void Recycle() const;
  void SetAccessible(bool accessible) const { pages_.SetAccessible(accessible); }
  const Pages& pages() const { return pages_; }

 private:
  size_t Offset(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(data());
  }

  Kind kind_;
  size_t bytes_;
  size_t reached_ = 0;
  Pages pages_;
  Pages histories_;
};

void* Allocate(Allocation::Kind kind, size_t bytes);
bool Free(void* base);
void FreeAll();
size_t DeviceBytesInUse();

// The allocation that holds the whole range, or null.
Allocation* FindAllocation(const void* address, size_t bytes);

// Device memory is mapped only while the device works, so host code that touches it crashes.
void SetDeviceMemoryAccessible(bool accessible);

}  // namespace kerneldb::emulator
