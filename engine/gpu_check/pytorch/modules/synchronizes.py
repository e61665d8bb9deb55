"""ReLU, and then a wait for the GPU, which no gate can hold back."""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = x.relu()
        torch.cuda.synchronize()
        return out
