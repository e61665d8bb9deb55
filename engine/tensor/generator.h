// Makes random inputs on the host. Every value is replaced before every call of a kernel, so this
// has to run at about the speed of writing memory.
#pragma once

#include <kerneldb/problem.h>

#include <cstdint>
#include <span>

#include "engine/tensor/arena.h"
#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

// A value depends on the seed and its index alone, however the work is divided among threads.
// `values` are the elements from index `first` on.
void Generate(const Distribution& distribution, uint64_t seed, int64_t first,
              std::span<float> values);

// Both take a dense tensor of any type. Integers beyond the type's range take its ends.
void FillRandomly(const HostTensor& tensor, const Distribution& distribution, uint64_t seed);
void FillRandomly(const Arena& arena, const HostTensor& tensor, const Distribution& distribution,
                  uint64_t seed);

}  // namespace kerneldb::engine
