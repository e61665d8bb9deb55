"""ReLU in Triton."""

import torch
import triton
import triton.language as tl


@triton.jit
def relu(x: tl.tensor, out: tl.tensor, count: int, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.maximum(tl.load(x + at, at < count), 0), at < count)


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        relu[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel(), 1024)
        return out
