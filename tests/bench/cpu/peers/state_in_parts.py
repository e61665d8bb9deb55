"""One batched product for the final state, on as many sequences as stay in the cache."""

import torch
from torch import nn


class ModelNew(nn.Module):
    SEQUENCES = 16

    def __init__(self, batch_size, seq_length, n_heads, d_head, d_state, block_len):
        super().__init__()
        self.A = nn.Parameter(torch.randn(batch_size, seq_length, n_heads))
        self.B = nn.Parameter(torch.randn(batch_size, seq_length, n_heads, d_state))

    def state(self, x, a, b):
        so_far = a.cumsum(1)
        return torch.einsum("bthp,bthn->bhpn", x, b * (so_far[:, -1:] - so_far).exp()[..., None])

    def forward(self, X):
        parts = zip(*(each.split(self.SEQUENCES) for each in (X, self.A, self.B)), strict=True)
        return torch.cat([self.state(*part) for part in parts])
