"""The mean of x over one of its three axes."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.mean(self.dim)


# The runner sets these to the workload's values.
dim = 1


def get_init_inputs() -> list[float]:
    return [dim]
