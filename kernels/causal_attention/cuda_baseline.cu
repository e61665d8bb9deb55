// The module's steps in order, with all four products on cuBLAS and the scores in device memory.
#include <kerneldb/call.h>

#include <cmath>

#include "../cuda/blas.cuh"
#include "sizes.cuh"

namespace kerneldb::gpu {
namespace {

// Where element i of [batch, length, heads, head_size] lies in [batch, heads, length, head_size].
__device__ int64_t ByHead(const AttentionSizes& n, int64_t i) {
  const int64_t token = i / n.embedding;
  const int64_t head = token / n.length * n.heads + i % n.embedding / n.head_size;
  return (head * n.length + token % n.length) * n.head_size + i % n.head_size;
}

// Adds the bias, and lays out q, k and v one after another, each by head.
void SplitHeads(cudaStream_t stream, AttentionSizes n, const float* qkv, const float* bias,
                float* split) {
  ForEach(stream, n.tokens * n.embedding, [=] __device__(int64_t i) {
    for (int part = 0; part < 3; ++part) {
      const int64_t column = part * n.embedding + i % n.embedding;
      split[part * n.tokens * n.embedding + ByHead(n, i)] =
          qkv[i / n.embedding * 3 * n.embedding + column] + bias[column];
    }
  });
}

void JoinHeads(cudaStream_t stream, AttentionSizes n, const float* split, float* joined) {
  ForEach(stream, n.tokens * n.embedding,
          [=] __device__(int64_t i) { joined[i] = split[ByHead(n, i)]; });
}

void MaskedSoftmax(cudaStream_t stream, AttentionSizes n, float* scores) {
  ForEachByWarp(stream, n.tokens * n.heads, [=] __device__(int64_t query) {
    float* row = scores + query * n.length;
    const int64_t visible = query % n.length + 1;
    float highest = -INFINITY;
    for (int64_t i = Lane(); i < visible; i += kLanes) highest = fmaxf(highest, row[i]);
    highest = WarpMax(highest);
    float sum = 0;
    for (int64_t i = Lane(); i < visible; i += kLanes) sum += expf(row[i] - highest);
    sum = WarpSum(sum);
    for (int64_t i = Lane(); i < n.length; i += kLanes) {
      row[i] = i < visible ? expf(row[i] - highest) / sum : 0.0F;
    }
  });
}

void AddBias(cudaStream_t stream, AttentionSizes n, const float* bias, float* out) {
  ForEach(stream, n.tokens * n.embedding,
          [=] __device__(int64_t i) { out[i] += bias[i % n.embedding]; });
}

class Attention {
 public:
  explicit Attention(const Call& call)
      : n_(call),
        qkv_(3 * n_.tokens * n_.embedding),
        split_(3 * n_.tokens * n_.embedding),
        scores_(n_.tokens * n_.heads * n_.length) {}

  void Run(const Call& call) const {
    const auto stream = call.stream<cudaStream_t>();
    float* out = call.Output("out").data;
    // Once they have been split, qkv's three parts are free for the results.
    float* attended = qkv_.data();
    float* joined = attended + n_.tokens * n_.embedding;

    blas_.Linear(stream, n_.tokens, n_.embedding, 3 * n_.embedding, call.Input("x").data,
                 call.Input("c_attn.weight").data, qkv_.data());
    SplitHeads(stream, n_, qkv_.data(), call.Input("c_attn.bias").data, split_.data());
    Attend(stream, attended);
    JoinHeads(stream, n_, attended, joined);
    blas_.Linear(stream, n_.tokens, n_.embedding, n_.embedding, joined,
                 call.Input("c_proj.weight").data, out);
    AddBias(stream, n_, call.Input("c_proj.bias").data, out);
  }

 private:
  void Attend(cudaStream_t stream, float* attended) const {
    const float* q = split_.data();
    const float* k = q + n_.tokens * n_.embedding;
    const float* v = k + n_.tokens * n_.embedding;
    const int64_t head = n_.length * n_.head_size;
    blas_.Multiply(stream, {.rows = n_.length,
                            .columns = n_.length,
                            .depth = n_.head_size,
                            .a = {q, n_.head_size, head},
                            .b = {k, n_.head_size, head},
                            .c = {scores_.data(), n_.length, n_.length * n_.length},
                            .transpose = kTransposeB,
                            .batches = n_.batch * n_.heads,
                            .scale = static_cast<float>(1 / std::sqrt(n_.head_size))});
    MaskedSoftmax(stream, n_, scores_.data());
    blas_.Multiply(stream, {.rows = n_.length,
                            .columns = n_.head_size,
                            .depth = n_.length,
                            .a = {scores_.data(), n_.length, n_.length * n_.length},
                            .b = {v, n_.head_size, head},
                            .c = {attended, n_.head_size, head},
                            .batches = n_.batch * n_.heads});
  }

  AttentionSizes n_;
  Buffer<> qkv_;
  Buffer<> split_;
  Buffer<> scores_;
  Blas blas_;
};

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::Attention)
