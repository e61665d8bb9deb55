// The module's steps in order, as far as they affect its result: the decay within each chunk of
// block_len steps, each chunk's state as a product on cuBLAS, and the recurrence over the chunks.
#include <kerneldb/call.h>

#include <algorithm>

#include "../cuda/blas.cuh"
#include "sizes.cuh"

namespace kerneldb::gpu {
namespace {

// Tensors are rearranged as [batch, heads, chunks, steps, ...], with zeros after the sequence's
// end.
struct Chunks {
  explicit Chunks(const Call& call)
      : n(call),
        steps(std::min(call.Size("block_len"), n.length)),
        per_head(CeilDiv(n.length, steps)),
        count(n.batch * n.heads * per_head) {}

  // The index in [batch, length, heads] of a rearranged step, or -1 for padding.
  __device__ int64_t Source(int64_t step) const {
    const int64_t head = step / (per_head * steps);
    const int64_t time = step % (per_head * steps);
    return time < n.length ? (head / n.heads * n.length + time) * n.heads + head % n.heads : -1;
  }

  MambaSizes n;
  int64_t steps;
  int64_t per_head;
  int64_t count;
};

// How much of each step is left at its chunk's end, and the logarithm of that for the whole chunk.
void Decay(cudaStream_t stream, Chunks chunks, const float* a, float* decay, float* totals) {
  ForEach(stream, chunks.count, [=] __device__(int64_t chunk) {
    double later = 0;
    for (int64_t step = (chunk + 1) * chunks.steps - 1; step >= chunk * chunks.steps; --step) {
      decay[step] = expf(static_cast<float>(later));
      const int64_t source = chunks.Source(step);
      if (source >= 0) later += a[source];
    }
    totals[chunk] = static_cast<float>(later);
  });
}

// Also multiplies each step by its factor, if there are any.
void Rearrange(cudaStream_t stream, Chunks chunks, const float* from, int64_t width,
               const float* factors, float* to) {
  ForEach(stream, chunks.count * chunks.steps * width, [=] __device__(int64_t i) {
    const int64_t source = chunks.Source(i / width);
    const float factor = factors == nullptr ? 1.0F : factors[i / width];
    to[i] = source < 0 ? 0.0F : factor * from[source * width + i % width];
  });
}

void CombineChunks(cudaStream_t stream, Chunks chunks, const float* states, const float* totals,
                   float* out) {
  const int64_t size = chunks.n.head_size * chunks.n.state_size;
  ForEach(stream, chunks.n.batch * chunks.n.heads * size, [=] __device__(int64_t i) {
    const int64_t first = i / size * chunks.per_head;
    double later = 0;
    float sum = 0;
    for (int64_t chunk = first + chunks.per_head - 1; chunk >= first; --chunk) {
      sum += expf(static_cast<float>(later)) * states[chunk * size + i % size];
      later += totals[chunk];
    }
    out[i] = sum;
  });
}

class Mamba2 {
 public:
  explicit Mamba2(const Call& call)
      : chunks_(call),
        decay_(chunks_.count * chunks_.steps),
        totals_(chunks_.count),
        x_(chunks_.count * chunks_.steps * chunks_.n.head_size),
        b_(chunks_.count * chunks_.steps * chunks_.n.state_size),
        states_(chunks_.count * chunks_.n.head_size * chunks_.n.state_size) {}

  void Run(const Call& call) const {
    const auto stream = call.stream<cudaStream_t>();
    const MambaSizes& n = chunks_.n;
    Decay(stream, chunks_, call.Input("A").data, decay_.data(), totals_.data());
    Rearrange(stream, chunks_, call.Input("X").data, n.head_size, nullptr, x_.data());
    Rearrange(stream, chunks_, call.Input("B").data, n.state_size, decay_.data(), b_.data());
    blas_.Multiply(stream, {.rows = n.head_size,
                            .columns = n.state_size,
                            .depth = chunks_.steps,
                            .a = {x_.data(), n.head_size, chunks_.steps * n.head_size},
                            .b = {b_.data(), n.state_size, chunks_.steps * n.state_size},
                            .c = {states_.data(), n.state_size, n.head_size * n.state_size},
                            .transpose = kTransposeA,
                            .batches = chunks_.count});
    CombineChunks(stream, chunks_, states_.data(), totals_.data(), call.Output("out").data);
  }

 private:
  Chunks chunks_;
  Buffer<> decay_;
  Buffer<> totals_;
  Buffer<> x_;
  Buffer<> b_;
  Buffer<> states_;
  Blas blas_;
};

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::Mamba2)
