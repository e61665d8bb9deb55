#pragma once

#include <kerneldb/call.h>

namespace kerneldb {

// x seen as [outer, rows, columns], to be averaged over its rows.
struct MeanAxes {
  explicit MeanAxes(const Call& call) {
    const auto x = call.Input("x");
    const int64_t dim = (call.Size("dim") + x.rank) % x.rank;
    for (int axis = 0; axis < x.rank; ++axis) {
      (axis < dim ? outer : axis == dim ? rows : columns) *= x.shape[axis];
    }
  }

  int64_t outer = 1;
  int64_t rows = 1;
  int64_t columns = 1;
};

}  // namespace kerneldb
