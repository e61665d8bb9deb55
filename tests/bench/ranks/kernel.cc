// A kernel for problem.cc. It also computes kExtraPercent more rows, and throws them away.
#include <kerneldb/call.h>

namespace {

// Every variant must be the same instructions. Given a plain 0, the compiler lays the code out
// otherwise, which has been seen to cost a quarter more time.
const volatile int kExtraPercent = 0;
constexpr int kLanes = 96;  // Enough independent chains to keep the multipliers busy.

float SumOfRow(const float* x, int64_t columns, int degree) {
  float sums[kLanes] = {};
  for (int64_t first = 0; first < columns; first += kLanes) {
    float values[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = x[first + lane] + 1;
    for (int power = 1; power < degree; ++power) {
      for (int lane = 0; lane < kLanes; ++lane) values[lane] = values[lane] * x[first + lane] + 1;
    }
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += values[lane];
  }
  float sum = 0;
  for (const float each : sums) sum += each;
  return sum;
}

void RowPolynomial(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto out = call.Output("out");
  const int degree = call.Scalar("degree");
  const int64_t rows = out.size * (100 + kExtraPercent) / 100;
#pragma omp parallel for num_threads(call.threads())
  for (int64_t row = 0; row < rows; ++row) {
    const float sum = SumOfRow(&x[row * x.shape[1]], x.shape[1], degree);
    asm volatile("" : : "g"(sum));  // Or the compiler would skip the extra rows.
    if (row < out.size) out[row] = sum;
  }
}

}  // namespace

KERNELDB_KERNEL(RowPolynomial)
