"""The final state of Mamba2's state-space layer, computed in blocks of block_len steps:

out[b, h, p, n] = sum over t of exp(sum over s > t of A[b, s, h]) * X[b, t, h, p] * B[b, t, h, n]
"""

import torch
from torch import nn


def decays(totals: torch.Tensor) -> torch.Tensor:
    """From running sums of A, the decay [..., i, j] from step j to step i; 0 where j is later."""
    steps = totals.shape[-1]
    later = torch.ones(steps, steps, dtype=torch.bool, device=totals.device).triu(1)
    return (totals.unsqueeze(-1) - totals.unsqueeze(-2)).masked_fill(later, -torch.inf).exp()


class Model(nn.Module):
    def __init__(
        self,
        batch_size: int,
        seq_length: int,
        n_heads: int,
        d_head: int,
        d_state: int,
        block_len: int,
    ) -> None:
        super().__init__()
        self.block_len = block_len
        self.A = nn.Parameter(torch.randn(batch_size, seq_length, n_heads))
        self.B = nn.Parameter(torch.randn(batch_size, seq_length, n_heads, d_state))
        self.C = nn.Parameter(torch.randn(batch_size, seq_length, n_heads, d_state))

    def blocks(self, steps: torch.Tensor) -> torch.Tensor:
        """[batch, block, step, ...]. Steps of zeros fill the last block, and change no state."""
        if missing := -steps.shape[1] % self.block_len:
            steps = nn.functional.pad(steps, (0, 0) * (steps.dim() - 2) + (0, missing))
        return steps.unflatten(1, (-1, self.block_len))

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        x, b, c = self.blocks(X), self.blocks(self.B), self.blocks(self.C)
        totals = self.blocks(self.A).permute(0, 3, 1, 2).cumsum(-1)  # [batch, head, block, step]
        # The layer's output within each block: a step of the published problem, with no effect on
        # its result.
        torch.einsum("bkihn,bkjhn,bhkij,bkjhp->bkihp", c, b, decays(totals), x)

        to_block_end = (totals[..., -1:] - totals).exp()
        own = torch.einsum("bkjhn,bhkj,bkjhp->bkhpn", b, to_block_end, x)
        states = torch.einsum("bhlk,bkhpn->blhpn", decays(totals[..., -1].cumsum(-1)), own)
        return states[:, -1]


# The runner sets these to the workload's values.
batch_size, seq_length, n_heads, d_head, d_state, block_len = 2048, 128, 8, 64, 16, 64


def get_init_inputs() -> list[float]:
    return [batch_size, seq_length, n_heads, d_head, d_state, block_len]
