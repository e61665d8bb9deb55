#pragma once

#include <kerneldb/call.h>

namespace kerneldb::gpu {

struct MambaSizes {
  explicit MambaSizes(const Call& call)
      : batch(call.Size("batch_size")),
        length(call.Size("seq_length")),
        heads(call.Size("n_heads")),
        head_size(call.Size("d_head")),
        state_size(call.Size("d_state")) {}

  int64_t batch;
  int64_t length;
  int64_t heads;
  int64_t head_size;
  int64_t state_size;
};

}  // namespace kerneldb::gpu
