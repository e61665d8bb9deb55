// mamba2: out[b, h, p, n] = Σ_t exp(Σ_{s > t} A[b, s, h]) × X[b, t, h, p] × B[b, t, h, n],
// for b < batch_size, t < seq_length, h < n_heads, p < d_head and n < d_state.
#include <kerneldb/call.h>

#include <algorithm>
#include <cmath>

void FinalState(const kerneldb::Call& call) {
  const auto x = call.Input("X");
  const auto a = call.Input("A");
  const auto b = call.Input("B");
  const auto out = call.Output("out");
  const int64_t length = x.shape[1], heads = x.shape[2], d_head = x.shape[3], d_state = b.shape[3];

  std::fill_n(out.data, out.size, 0.f);
  for (int64_t sequence = 0; sequence < x.shape[0]; ++sequence) {
    for (int64_t h = 0; h < heads; ++h) {
      float* state = &out[(sequence * heads + h) * d_head * d_state];
      double later = 0;
      for (int64_t t = length - 1; t >= 0; --t) {
        const int64_t step = (sequence * length + t) * heads + h;
        const float decay = std::exp(later);
        for (int64_t p = 0; p < d_head; ++p) {
          for (int64_t n = 0; n < d_state; ++n) {
            state[p * d_state + n] += decay * x[step * d_head + p] * b[step * d_state + n];
          }
        }
        later += a[step];
      }
    }
  }
}

KERNELDB_KERNEL(FinalState)
