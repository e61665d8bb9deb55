// mamba2: out[b, h, p, n] = Σ_t exp(Σ_{s > t} A[b, s, h]) × X[b, t, h, p] × B[b, t, h, n].
// The inputs C and block_len do not affect the result.
#include <kerneldb/call.h>
#include <kerneldb/cuda.h>

// One thread for each result, which walks back from the last step.
__global__ void Mamba2Kernel(const float* a, const float* x, const float* b, float* out,
                             int64_t results, int64_t length, int64_t heads, int64_t d_head,
                             int64_t d_state) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= results) return;
  const int64_t n = i % d_state;
  const int64_t p = i / d_state % d_head;
  const int64_t head = i / d_state / d_head % heads;
  const int64_t sequence = i / d_state / d_head / heads;

  double later = 0;
  float sum = 0;
  for (int64_t t = length - 1; t >= 0; --t) {
    const int64_t step = (sequence * length + t) * heads + head;
    sum += expf(later) * x[step * d_head + p] * b[step * d_state + n];
    later += a[step];
  }
  out[i] = sum;
}

void Mamba2(const kerneldb::Call& call) {
  const auto stream = call.stream<cudaStream_t>();
  const auto out = call.Output("out");
  const unsigned blocks = (out.size + 255) / 256;
  Mamba2Kernel<<<blocks, 256, 0, stream>>>(
      call.Input("A").data, call.Input("X").data, call.Input("B").data, out.data, out.size,
      call.Size("seq_length"), call.Size("n_heads"), call.Size("d_head"), call.Size("d_state"));
}

KERNELDB_KERNEL(Mamba2)
