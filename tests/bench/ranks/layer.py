"""A PyTorch problem, and a module for it that computes EXTRA_PERCENT more rows than it returns."""

import torch
from torch import nn

EXTRA_PERCENT = 0
rows, width = 1600, 256


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, x):
        return torch.relu(self.linear(x[:rows]))


class ModelNew(Model):
    def forward(self, x):
        return self.linear(x[: rows * (100 + EXTRA_PERCENT) // 100]).relu_()[:rows]


def get_inputs():
    return [torch.rand(rows * 11 // 10, width)]


def get_init_inputs():
    return [width]
