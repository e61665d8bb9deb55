// Reads a call's outputs out of a stopped worker's own memory. A PyTorch module allocates its
// results itself. Were its worker to copy them to us, work could hide in that untimed copy.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>

#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

// Some systems forbid even a parent to read its child's memory.
bool CanFetchFrom(pid_t process);

// `strides` are in elements. Returns false if they and `address` describe no memory of the process.
bool Fetch(pid_t process, uint64_t address, std::span<const int64_t> strides,
           const HostTensor& output);

}  // namespace kerneldb::engine
