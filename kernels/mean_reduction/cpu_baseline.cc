// Sum, then divide: plain loops, with the outputs shared among the threads.
#include <kerneldb/call.h>

#include <algorithm>

#include "kernels/cpu/parallel.h"
#include "kernels/mean_reduction/axes.h"

namespace kerneldb::mean_reduction {
namespace {

constexpr int64_t kStrip = 1024;

void Baseline(const Call& call) {
  const Axes axes(call);
  const auto x = call.Input("x");
  const auto out = call.Output("out");
  const int64_t strips = cpu::CeilDiv(axes.columns, kStrip);

  cpu::ParallelFor(call.threads(), axes.matrices * strips, [&](int64_t task, int) {
    const int64_t matrix = task / strips;
    const cpu::Range strip = cpu::Share(axes.columns, strips, task % strips);
    double sums[kStrip];
    std::fill_n(sums, strip.size, 0.0);
    for (int64_t row = 0; row < axes.rows; ++row) {
      const float* values = &x[(matrix * axes.rows + row) * axes.columns + strip.begin];
      for (int64_t i = 0; i < strip.size; ++i) sums[i] += values[i];
    }
    for (int64_t i = 0; i < strip.size; ++i) {
      out[matrix * axes.columns + strip.begin + i] = sums[i] / axes.rows;
    }
  });
}

}  // namespace
}  // namespace kerneldb::mean_reduction

KERNELDB_KERNEL(kerneldb::mean_reduction::Baseline)
