// Memory that this process owns and a worker maps, on huge pages where the system has them.
//
// Sharing it means that no tensor is copied around a call. An arena of inputs is sealed, so that
// nothing in a worker can ever write to it, whatever it does to its own mapping.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/files.h"

namespace kerneldb::engine {

class Arena {
 public:
  enum Access { kReadOnly, kWritable };  // For others. We can always write.

  enum Residence { kAtOnce, kOnDemand };

  // Makes at least `bytes` of zeros. Throws an Error if it cannot.
  Arena(int64_t bytes, Access access, Residence residence = kAtOnce);
  Arena(const Arena&) = delete;
  ~Arena();

  // Gives an arena that is kOnDemand all its pages, unless it has them. Nothing may have been
  // written to it before.
  void MakeResident() const;

  std::span<std::byte> bytes() const { return bytes_; }
  bool has_huge_pages() const { return has_huge_pages_; }
  // Returns where another process of this user can open it.
  std::string Path() const;

  // Runs `task` over pieces of `range`, in parallel.
  void ForPieces(std::span<std::byte> range,
                 const std::function<void(std::span<std::byte>)>& task) const;

  // Unmaps a large arena's pages here until their next use, keeping their values. Schedulers that
  // add up resident sets, as Slurm can, would otherwise count them twice: here and in the worker.
  void Release() const { Release(bytes_); }

 private:
  void Release(std::span<std::byte> range) const;

  Descriptor file_;
  std::span<std::byte> bytes_;
  mutable bool is_resident_ = false;
  mutable bool has_huge_pages_ = false;
};

}  // namespace kerneldb::engine
