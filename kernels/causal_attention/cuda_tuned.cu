// Six sevenths of the arithmetic are the two projections, which SplitLinear puts on tensor cores.
// Between them is one fused kernel that reads q, k and v where the first leaves them, and skips the
// masked half.
//
// No pass is spent on a bias. That of q is added as q is staged. That of k adds the same amount to
// all of a query's scores, which a softmax ignores. That of v is added at the end, since the
// weights sum to 1. That of c_proj is written to the output, for the last product to add to.
#include <kerneldb/call.h>

#include <cmath>
#include <numbers>

#include "../cuda/split_linear.cuh"
#include "fused.cuh"

namespace kerneldb::gpu {
namespace {

struct Variant {
  int width;
  size_t shared_bytes;
  void (*kernel)(fused::Arguments);
};

template <int kWidth>
Variant VariantOf() {
  return {kWidth, sizeof(fused::Shared<kWidth>), fused::Attend<kWidth>};
}

// The width that fits this GPU and wastes the least work, on padding and on scores done again.
Variant ChooseVariant(int64_t head_size) {
  const auto work = [&](const Variant& variant) {
    const int64_t slabs = CeilDiv(head_size, variant.width);
    return slabs * (slabs + 1) * variant.width;
  };
  Variant best = VariantOf<32>();
  for (const Variant& variant : {VariantOf<64>(), VariantOf<96>(), VariantOf<128>()}) {
    if (variant.shared_bytes <= MaxSharedBytes() && work(variant) <= work(best)) best = variant;
  }
  return best;
}

class Attention {
 public:
  explicit Attention(const Call& call)
      : n_(call),
        variant_(ChooseVariant(n_.head_size)),
        qkv_(3 * n_.tokens * n_.embedding),
        attended_(n_.tokens * n_.embedding),
        linear_(n_.tokens, n_.embedding, 3 * n_.embedding) {
    AllowSharedBytes(variant_.kernel, variant_.shared_bytes);
  }

  void Run(const Call& call) const {
    const auto stream = call.stream<cudaStream_t>();
    float* out = call.Output("out").data;
    const int64_t blocks = n_.batch * n_.heads * CeilDiv(n_.head_size, variant_.width) *
                           CeilDiv(n_.length, fused::kTile);

    linear_.Run(stream, 3 * n_.embedding, call.Input("x").data, call.Input("c_attn.weight").data,
                qkv_.data());
    Launch(stream, {blocks, fused::kThreads, variant_.shared_bytes}, variant_.kernel,
           {.n = n_,
            .scale = static_cast<float>(std::numbers::log2e / std::sqrt(n_.head_size)),
            .qkv = qkv_.data(),
            .qkv_bias = call.Input("c_attn.bias").data,
            .out_bias = call.Input("c_proj.bias").data,
            .attended = attended_.data(),
            .out = out});
    linear_.Run(stream, n_.embedding, attended_.data(), call.Input("c_proj.weight").data, out,
                /*keep=*/1);
  }

 private:
  AttentionSizes n_;
  Variant variant_;
  Buffer<> qkv_;
  Buffer<> attended_;
  SplitLinear linear_;
};

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::Attention)
