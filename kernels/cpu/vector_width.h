#pragma once

#include <cstdint>

namespace kerneldb::cpu {

// Floats in a vector of the instruction set in use.
int64_t Lanes();

// Keeps Highway from vectors wider than $KERNELDB_VECTOR_BITS. Returns whether that is set.
bool LimitVectorWidth();

// The limit must hold from the first dispatch on, as scratch memory is laid out for one width.
inline const bool kVectorWidthIsLimited = LimitVectorWidth();

}  // namespace kerneldb::cpu
