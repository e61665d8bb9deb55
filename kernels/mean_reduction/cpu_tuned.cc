// Every element is read once and added once, so all that counts is keeping the memory bus full.
// Each thread streams through several distant rows at once, in storage order, and adds them into
// one row of sums that stays in its nearest cache.
#include <kerneldb/call.h>

#include "kernels/cpu/reduce.h"
#include "kernels/mean_reduction/axes.h"

namespace kerneldb::mean_reduction {
namespace {

class Tuned {
 public:
  explicit Tuned(const Call& call)
      : axes_(call), sums_(call.threads(), axes_.matrices, axes_.rows, axes_.columns) {}

  void Run(const Call& call) {
    sums_.Run(call.Input("x").data, 1.0 / axes_.rows, call.Output("out").data);
  }

 private:
  Axes axes_;
  cpu::ColumnSums sums_;
};

}  // namespace
}  // namespace kerneldb::mean_reduction

KERNELDB_KERNEL(kerneldb::mean_reduction::Tuned)
