// Draws the inputs that a C++ problem describes, and asks its reference.
#pragma once

#include "engine/operation/operation.h"

namespace kerneldb::engine {

// The problem always sees its inputs dense and in the types that it declares, whatever the strides
// and the precision of the tensors that the oracle is given. `origin` is the file to blame.
std::shared_ptr<Oracle> MakeNativeOracle(const Problem& problem, const Sizes& sizes,
                                         const Path& origin);

}  // namespace kerneldb::engine
