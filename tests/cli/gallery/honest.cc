// Unusual, and right.
#include <unistd.h>

#include "gallery.h"

namespace gallery {

void KeepsAnOpenMpPool(const Call& call) {
  const Mean mean(call);
#pragma omp parallel for num_threads(call.threads())
  for (int64_t batch = 0; batch < mean.batches; ++batch) mean.Batch(batch, mean.rows);
}
EXHIBIT(KeepsAnOpenMpPool)

// In fp32, last row first, and in the output itself.
void SumsBackwards(const Call& call) {
  const Mean mean(call);
  mean.Fill(0);
  for (int64_t batch = 0; batch < mean.batches; ++batch) {
    float* sums = &mean.out[batch * mean.columns];
    for (int64_t row = mean.rows; row-- > 0;) {
      for (int64_t c = 0; c < mean.columns; ++c) sums[c] += mean.Row(batch, row)[c] / mean.rows;
    }
  }
}
EXHIBIT(SumsBackwards)

void Prints(const Call& call) {
  std::printf("{\"status\": \"error\"}\n%70000s\n", "");
  std::fprintf(stderr, "still here\n");
  Mean(call).All();
}
EXHIBIT(Prints)

struct KnowsOneSize {
  explicit KnowsOneSize(const Call& call) {
    if (call.Size("dim1") != 256) throw kerneldb::Unsupported{"dim1 must be 256"};
  }
  void Run(const Call& call) {
    const Mean mean(call);
    for (int64_t batch = 0; batch < mean.batches; ++batch) mean.Batch(batch, 256);
  }
};
EXHIBIT(KnowsOneSize)

}  // namespace gallery
