"""out[b, 0] = scaling_factor * sum over h of (x @ weight.T)[b, h] / 2"""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, input_size: int, hidden_size: int, scaling_factor: float) -> None:
        super().__init__()
        self.scaling_factor = scaling_factor
        self.weight = nn.Parameter(torch.randn(hidden_size, input_size))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        halves = (x @ self.weight.t()) / 2
        return halves.sum(1, keepdim=True) * self.scaling_factor


# The runner sets these to the workload's values.
input_size = hidden_size = 8192
scaling_factor = 1.5


def get_init_inputs() -> list[float]:
    return [input_size, hidden_size, scaling_factor]
