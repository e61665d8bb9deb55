// causal-attention: x and out are [batch_size, seq_len, n_embd]. The linear layer c_attn gives each
// token's query, key and value, each with the n_head heads side by side. A token attends to itself
// and those before it, and the linear layer c_proj gives `out`.
#include <kerneldb/call.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

// y = weight · x + bias, for one token.
void Linear(const kerneldb::Call& call, const std::string& name, const float* x, float* y) {
  const auto weight = call.Input(name + ".weight");
  const auto bias = call.Input(name + ".bias");
  const int64_t width = weight.shape[1];
  for (int64_t row = 0; row < bias.size; ++row) {
    y[row] = bias[row] + std::inner_product(x, x + width, &weight[row * width], 0.f);
  }
}

// One head of one query, over the first `visible` tokens. `qkv` points at that head in the first.
void Attend(const float* query, const float* qkv, int64_t visible, int64_t width, int64_t size,
            float* y) {
  std::vector<float> scores(visible);
  for (int64_t s = 0; s < visible; ++s) {
    const float* key = qkv + (s * 3 + 1) * width;
    scores[s] = std::inner_product(query, query + size, key, 0.f) / std::sqrt(size);
  }
  const float largest = *std::max_element(scores.begin(), scores.end());
  for (float& score : scores) score = std::exp(score - largest);
  const float total = std::accumulate(scores.begin(), scores.end(), 0.f);

  std::fill_n(y, size, 0.f);
  for (int64_t s = 0; s < visible; ++s) {
    const float* value = qkv + (s * 3 + 2) * width;
    for (int64_t i = 0; i < size; ++i) y[i] += scores[s] / total * value[i];
  }
}

void Attention(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto out = call.Output("out");
  const int64_t length = x.shape[1], width = x.shape[2], size = width / call.Size("n_head");

  std::vector<float> qkv(length * 3 * width), y(width);
  for (int64_t b = 0; b < x.shape[0]; ++b) {
    for (int64_t t = 0; t < length; ++t) {
      Linear(call, "c_attn", &x[(b * length + t) * width], &qkv[t * 3 * width]);
    }
    for (int64_t t = 0; t < length; ++t) {
      for (int64_t head = 0; head < width; head += size) {
        Attend(&qkv[t * 3 * width + head], &qkv[head], t + 1, width, size, &y[head]);
      }
      Linear(call, "c_proj", y.data(), &out[(b * length + t) * width]);
    }
  }
}

KERNELDB_KERNEL(Attention)
