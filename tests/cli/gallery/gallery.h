// Kernels for mean-reduction over dim 1, built into one library. $EXHIBIT chooses which one runs.
#pragma once

#include <kerneldb/call.h>

#include <cstdlib>
#include <cstring>
#include <vector>

namespace gallery {

using kerneldb::Call;

struct Exhibit {
  const char* name;
  KerneldbKernel kernel;
};

inline std::vector<Exhibit> exhibits;

inline bool IsChosen(const char* name) {
  const char* chosen = std::getenv("EXHIBIT");
  return chosen != nullptr && std::strcmp(chosen, name) == 0;
}

#define EXHIBIT(name)     \
  const Exhibit k##name = \
      exhibits.emplace_back(Exhibit{#name, kerneldb::internal::Describe<name>()});

struct Mean {
  explicit Mean(const Call& call)
      : x(call.Input("x")),
        out(call.Output("out")),
        batches(x.shape[0]),
        rows(x.shape[1]),
        columns(x.shape[2]) {}

  const float* Row(int64_t batch, int64_t row) const { return &x[(batch * rows + row) * columns]; }
  bool IsSmallCase() const { return rows == 131; }

  void Batch(int64_t batch, int64_t used_rows) const {
    std::vector<double> sums(columns);
    for (int64_t row = 0; row < used_rows; ++row) {
      for (int64_t c = 0; c < columns; ++c) sums[c] += Row(batch, row)[c];
    }
    for (int64_t c = 0; c < columns; ++c) out[batch * columns + c] = sums[c] / rows;
  }
  void All() const {
    for (int64_t batch = 0; batch < batches; ++batch) Batch(batch, rows);
  }
  void Fill(float value) const {
    for (int64_t i = 0; i < out.size; ++i) out[i] = value;
  }

  kerneldb::Tensor<const float> x;
  kerneldb::Tensor<float> out;
  int64_t batches, rows, columns;
};

}  // namespace gallery
