"""The weight's columns are summed first, which leaves a matrix-vector product."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, input_size, hidden_size, scaling_factor):
        super().__init__()
        self.scale = scaling_factor / 2
        self.weight = nn.Parameter(torch.randn(hidden_size, input_size))

    def columns(self):
        return self.weight.sum(0)

    def forward(self, x):
        return (x @ self.columns() * self.scale).unsqueeze(1)
