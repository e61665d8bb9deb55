// A mean is bound by memory, so all that counts is to read x once, in aligned 16-byte loads, with
// many in flight. ColumnSums does that for rows of any width: it takes eight rows of 4,095 floats
// as one aligned row, which costs 0.4% more traffic for the sums that it then folds.
#include <kerneldb/call.h>

#include "../cuda/column_sums.cuh"
#include "axes.h"

namespace kerneldb::gpu {
namespace {

class Mean {
 public:
  explicit Mean(const Call& call) : axes_(call), sums_(axes_.matrices, axes_.rows, axes_.columns) {}

  void Run(const Call& call) const {
    sums_.Run(call.stream<cudaStream_t>(), call.Input("x").data, 1.0 / axes_.rows,
              call.Output("out").data);
  }

 private:
  mean_reduction::Axes axes_;
  ColumnSums sums_;
};

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::Mean)
