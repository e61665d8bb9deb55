"""c_proj of causal multi-head softmax attention over the q, k and v that c_attn gives."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(
        self, n_embd: int, n_head: int, attn_pdrop: float, resid_pdrop: float, max_seqlen: int
    ) -> None:
        super().__init__()
        self.heads = n_head
        self.c_attn = nn.Linear(n_embd, 3 * n_embd)
        self.c_proj = nn.Linear(n_embd, n_embd)
        self.drop_weights = nn.Dropout(attn_pdrop)
        self.drop_result = nn.Dropout(resid_pdrop)
        self.register_buffer("future", torch.ones(max_seqlen, max_seqlen, dtype=torch.bool).triu(1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, length, width = x.shape
        q, k, v = self.c_attn(x).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        scores = (q @ k.mT) * (width // self.heads) ** -0.5
        scores = scores.masked_fill(self.future[:length, :length], -torch.inf)
        mixed = self.drop_weights(scores.softmax(-1)) @ v
        return self.drop_result(self.c_proj(mixed.transpose(1, 2).reshape(batch, length, width)))


# The runner sets these to the workload's values.
n_embd, n_head, max_seqlen = 768, 8, 1024
attn_pdrop = resid_pdrop = 0.0


def get_init_inputs() -> list[float]:
    return [n_embd, n_head, attn_pdrop, resid_pdrop, max_seqlen]
