#pragma once

#include <kerneldb/call.h>

namespace kerneldb::gpu {

struct AttentionSizes {
  explicit AttentionSizes(const Call& call)
      : batch(call.Size("batch_size")),
        length(call.Size("seq_len")),
        embedding(call.Size("n_embd")),
        heads(call.Size("n_head")),
        head_size(embedding / heads),
        tokens(batch * length) {}

  int64_t batch;
  int64_t length;
  int64_t embedding;
  int64_t heads;
  int64_t head_size;
  int64_t tokens;
};

}  // namespace kerneldb::gpu
