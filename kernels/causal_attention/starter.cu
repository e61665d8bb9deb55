// causal-attention: out = c_proj(attention(q, k, v)), where q, k and v are the three thirds of
// c_attn(x), for x[batch_size, seq_len, n_embd]. Each of the n_head heads sees only earlier tokens
// and itself, and its scores are scaled by 1 / √(head size).
#include <kerneldb/call.h>
#include <kerneldb/cuda.h>

#include <cmath>

// out[tokens, outputs] = x[tokens, inputs] · weight[outputs, inputs]ᵀ + bias. A thread for each.
__global__ void LinearKernel(const float* x, const float* weight, const float* bias, float* out,
                             int64_t tokens, int64_t inputs, int64_t outputs) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= tokens * outputs) return;
  const float* row = x + i / outputs * inputs;
  const float* column = weight + i % outputs * inputs;
  float sum = 0;
  for (int64_t k = 0; k < inputs; ++k) sum += row[k] * column[k];
  out[i] = sum + bias[i % outputs];
}

// One thread for each token and head. The softmax is kept relative to the highest score so far.
__global__ void AttendKernel(const float* qkv, float* attended, int64_t tokens, int64_t length,
                             int64_t embedding, int64_t heads) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= tokens * heads) return;
  const int64_t size = embedding / heads;
  const int64_t token = i / heads;
  const float* q = qkv + token * 3 * embedding + i % heads * size;
  float* result = attended + i * size;

  float highest = -INFINITY;
  float total = 0;
  for (int64_t d = 0; d < size; ++d) result[d] = 0;
  for (int64_t other = token - token % length; other <= token; ++other) {
    const float* k = qkv + (other * 3 + 1) * embedding + i % heads * size;
    const float* v = k + embedding;
    float score = 0;
    for (int64_t d = 0; d < size; ++d) score += q[d] * k[d];
    score /= sqrtf(size);
    const float shrink = expf(highest - fmaxf(highest, score));
    highest = fmaxf(highest, score);
    const float weight = expf(score - highest);
    total = total * shrink + weight;
    for (int64_t d = 0; d < size; ++d) result[d] = result[d] * shrink + weight * v[d];
  }
  for (int64_t d = 0; d < size; ++d) result[d] /= total;
}

unsigned Blocks(int64_t threads) { return (threads + 255) / 256; }

class Attention {
 public:
  // Untimed. Room for q, k, v and the attended values.
  explicit Attention(const kerneldb::Call& call) : scratch_(4 * call.Input("x").size) {}

  void Run(const kerneldb::Call& call) {
    const auto stream = call.stream<cudaStream_t>();
    const auto x = call.Input("x");
    const int64_t length = call.Size("seq_len");
    const int64_t tokens = call.Size("batch_size") * length;
    const int64_t embedding = call.Size("n_embd");
    const int64_t heads = call.Size("n_head");
    float* qkv = scratch_.data();
    float* attended = qkv + 3 * x.size;

    LinearKernel<<<Blocks(3 * x.size), 256, 0, stream>>>(x.data, call.Input("c_attn.weight").data,
                                                         call.Input("c_attn.bias").data, qkv,
                                                         tokens, embedding, 3 * embedding);
    AttendKernel<<<Blocks(tokens * heads), 256, 0, stream>>>(qkv, attended, tokens, length,
                                                             embedding, heads);
    LinearKernel<<<Blocks(x.size), 256, 0, stream>>>(
        attended, call.Input("c_proj.weight").data, call.Input("c_proj.bias").data,
        call.Output("out").data, tokens, embedding, embedding);
  }

 private:
  kerneldb::gpu::Buffer<float> scratch_;
};

KERNELDB_KERNEL(Attention)
