#pragma once

#include <kerneldb/call.h>

namespace kerneldb::mean_reduction {

// x, seen as matrices whose rows are to be averaged.
struct Axes {
  explicit Axes(const Call& call) {
    const auto x = call.Input("x");
    const int64_t dim = (call.Size("dim") + x.rank) % x.rank;
    for (int axis = 0; axis < x.rank; ++axis) {
      (axis < dim ? matrices : axis == dim ? rows : columns) *= x.shape[axis];
    }
  }

  int64_t matrices = 1, rows = 1, columns = 1;
};

}  // namespace kerneldb::mean_reduction
