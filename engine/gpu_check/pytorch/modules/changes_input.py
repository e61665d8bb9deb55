"""ReLU that clears its input afterwards."""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = x.relu()
        x.zero_()
        return out
